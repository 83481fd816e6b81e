#include "backends/pjrt/tpu_slice.h"

#include <algorithm>
#include <fstream>
#include <sstream>
#include <string>

#include "core/environment.h"
#include "core/format.h"

namespace kerata::backends::pjrt {
namespace {

// Where a Cloud TPU machine keeps its description, as lines of NAME=VALUE.
constexpr const char* kMachineDescription = "home/tpu-runtime/tpu-env";

// `bounds` counts the hosts along each axis, as in "2,2,1", perhaps in quotes.
bool spans_several_hosts(std::string bounds) {
  std::ranges::replace_if(bounds, [](char c) { return c < '0' || c > '9'; }, ' ');
  std::istringstream counts(bounds);
  for (int count = 0; counts >> count;) {
    if (count > 1) return true;
  }
  return false;
}

[[noreturn]] void reject_slice(std::string_view evidence) {
  reject(
      "this machine is one host of a TPU slice of several ({}), whose chips wait for each other. Start the program on "
      "every host, with `kerata job` or mpirun, and in C++ use Strategy::hosts()",
      evidence);
}

}  // namespace

void require_one_tpu_host(const std::filesystem::path& root) {
  // libtpu lets the environment overrule the machine, which is how one host of a slice is made to run alone.
  for (const char* name : {"TPU_PROCESS_BOUNDS", "TPU_HOST_BOUNDS"}) {
    const std::string bounds = environment_variable(name);
    if (spans_several_hosts(bounds)) reject_slice(fmt::format("{} is {}", name, bounds));
    if (!bounds.empty()) return;
  }
  if (const std::string hosts = environment_variable("TPU_WORKER_HOSTNAMES"); !hosts.empty()) {
    if (const auto commas = std::ranges::count(hosts, ','); commas > 0) {
      reject_slice(fmt::format("TPU_WORKER_HOSTNAMES names {}", commas + 1));
    }
    return;
  }
  std::ifstream description(root / kMachineDescription);
  for (std::string line; std::getline(description, line);) {
    const bool is_bounds = line.starts_with("HOST_BOUNDS=") || line.starts_with("TPU_PROCESS_BOUNDS=");
    if (is_bounds && spans_several_hosts(line)) reject_slice(fmt::format("/{} has {}", kMachineDescription, line));
  }
}

}  // namespace kerata::backends::pjrt
