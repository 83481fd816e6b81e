#pragma once

/// The processes that `mpirun` or `srun` has started together. `Strategy::mpi()` trains on them.
namespace kerata::mpi {

/// Whether the environment shows this process to be one of several, and KERATA_MPI is not 0. It loads nothing.
bool is_launched();

/// This process's number, from 0, and how many there are. They are 0 and 1 until `Strategy::mpi()` has been called.
int rank();
int size();

/// For a process that is about to exit with an error: waits a few seconds, and says whether every other one does so
/// too. Then rank 0 can report for all. Nothing may be computed across the ranks afterwards.
bool all_ranks_fail();

}  // namespace kerata::mpi
