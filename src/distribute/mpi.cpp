#include "kerata/mpi.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>

#include "core/environment.h"
#include "core/format.h"
#include "core/module.h"
#include "distribute/joined.h"
#include "distribute/world.h"
#include "kerata/strategy.h"
#include "tensor/ranks.h"
#include "tensor/registry.h"

namespace kerata {
namespace {

std::atomic<distribute::World*> opened_world = nullptr;

const backends::Collectives* processes() {
  if (opened_world != nullptr) return opened_world;
  return distribute::joined_hosts();
}

// Slurm's other counts are also set for a batch script, which is one process.
long launched_ranks() {
  if (environment_variable("KERATA_MPI") == "0") return 1;
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* count = std::getenv(name)) return std::strtol(count, nullptr, 10);
  }
  return 1;
}

// How many ranks, this one included, are on this host and may use the same cores.
int ranks_on_these_cores(const Placement& placement) {
  struct Seat {
    std::array<char, 256> host{};
    cpu_set_t cores{};
  } seat;
  gethostname(seat.host.data(), seat.host.size() - 1);
  sched_getaffinity(0, sizeof seat.cores, &seat.cores);
  const auto own = static_cast<std::int64_t>(
      std::hash<std::string_view>()(std::string_view(reinterpret_cast<const char*>(&seat), sizeof seat)));
  return static_cast<int>(std::ranges::count(tensor::Ranks(placement).exchange("starting", own), own));
}

Placement join_world() {
  distribute::World* world =
      module_function<decltype(distribute::kerata_open_world)>("mpi", "kerata_open_world", "MPI")();
  if (world->size() == 1 && launched_ranks() > 1) {
    reject(
        "{} processes were started, but MPI finds no other; use Open MPI's mpirun or srun --mpi=pmix, or set "
        "KERATA_MPI=0 to run each by itself",
        launched_ranks());
  }
  opened_world = world;
  if (world->size() == 1) return {};
  if (world->rank() != 0) distribute::log_only_warnings(world->rank());
  Placement placement = Placement().across(*world);
  tensor::share_cores_among(ranks_on_these_cores(placement));
  return placement;
}

}  // namespace

Strategy Strategy::mpi() {
  static const Placement placement = join_world();
  return Strategy(placement);
}

namespace mpi {

bool is_launched() { return launched_ranks() > 1 || distribute::is_on_listed_host(); }

void join() {
  if (distribute::is_on_listed_host()) {
    distribute::join_hosts();
  } else if (is_launched()) {
    Strategy::mpi();
  }
}

bool has_ranks() { return opened_world != nullptr && size() > 1; }

int rank() { return processes() != nullptr ? processes()->rank() : 0; }
int size() { return processes() != nullptr ? processes()->size() : 1; }

bool all_ranks_fail() { return size() == 1 || (has_ranks() && opened_world.load()->all_ranks_fail()); }

}  // namespace mpi
}  // namespace kerata
