#include "backends/cpu/runtime/cores.h"

#include <sched.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <thread>

#include "core/cgroup.h"

namespace kerata::backends::cpu {

int usable_cores(const std::filesystem::path& root) {
  std::int64_t cores = std::thread::hardware_concurrency();
  if (cpu_set_t mask; sched_getaffinity(0, sizeof mask, &mask) == 0) cores = CPU_COUNT(&mask);
  for (const auto& folder : cgroup_folders("cpu", root)) {
    // No limit is "max" in version 2 and -1 in version 1.
    std::int64_t quota = 0, period = 0;
    if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
      std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
      std::ifstream(folder / "cpu.cfs_period_us") >> period;
    }
    if (quota > 0 && period > 0) cores = std::min(cores, (quota + period - 1) / period);
  }
  return static_cast<int>(std::max<std::int64_t>(cores, 1));
}

}  // namespace kerata::backends::cpu
