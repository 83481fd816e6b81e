#include "distribute/open_mpi/farewell.h"

#include <thread>
#include <utility>

#include "core/format.h"
#include "core/stopwatch.h"

namespace kerata::distribute {

void Farewell::listen() {
  int arrived = 0;
  check_mpi(MPI_Iprobe(previous(), 0, communicator_, &arrived, MPI_STATUS_IGNORE));
  if (arrived == 0) return;
  check_mpi(
      MPI_Recv(&operations_of_previous_.emplace(), 1, MPI_INT64_T, previous(), 0, communicator_, MPI_STATUS_IGNORE));
}

void Farewell::expect_company(std::int64_t operations) {
  listen();
  if (operations_of_previous_.value_or(operations) < operations) {
    throw Error(fmt::format("rank {} has ended, but rank {} still needs it; every rank must make the same calls",
                            previous(), rank_));
  }
}

std::optional<int> Farewell::say(bool failed, std::int64_t operations) {
  constexpr double kPatienceSeconds = 3;
  if (!std::exchange(said_, true)) {
    // A rank that failed has its own error to show, so it gives the next one no cause for another.
    operations_told_ = failed ? INT64_MAX : operations;
    failures_ = failed ? 1 : 0;
    MPI_Request told = MPI_REQUEST_NULL, counted = MPI_REQUEST_NULL;
    if (size_ > 1) check_mpi(MPI_Isend(&operations_told_, 1, MPI_INT64_T, next(), 0, communicator_, &told));
    check_mpi(MPI_Iallreduce(MPI_IN_PLACE, &failures_, 1, MPI_INT, MPI_SUM, communicator_, &counted));
    for (const Stopwatch waited; !answered_ && (!failed || waited.seconds() < kPatienceSeconds);) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      listen();
      // No message may be under way at MPI_Finalize.
      answered_ = is_done(counted) && is_done(told) && (size_ == 1 || operations_of_previous_);
    }
  }
  return answered_ ? std::optional(failures_) : std::nullopt;
}

}  // namespace kerata::distribute
