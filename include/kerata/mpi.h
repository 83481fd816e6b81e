#pragma once

/// The processes that `mpirun`, `srun` or `kerata job` has started together. `Strategy::mpi()` trains on their CPUs,
/// and `Strategy::hosts()` on their accelerators.
namespace kerata::mpi {

/// Whether the environment shows this process to be one of several, and KERATA_MPI is not 0. It loads nothing.
bool is_launched();
/// Meets the others, if there are any, without choosing devices. Both strategies do this too.
void join();
/// Whether the processes have met through MPI, and not through KERATA_COORDINATOR.
bool has_ranks();

/// This process's number, from 0, and how many there are. They are 0 and 1 until they have met.
int rank();
int size();

/// For a process that is about to exit with an error: waits a few seconds, and says whether every other one does so
/// too. Then rank 0 can report for all. Nothing may be computed across the ranks afterwards.
bool all_ranks_fail();

}  // namespace kerata::mpi
