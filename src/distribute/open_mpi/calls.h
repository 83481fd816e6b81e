#pragma once

#include <mpi.h>

// Calls of MPI that throw their errors.
namespace kerata::distribute {

// Throws an Error unless `code` is MPI_SUCCESS.
void check_mpi(int code);
// Lets MPI work for a moment, and says whether the request is done.
bool is_done(MPI_Request& request);
// A communicator of all ranks that nothing else uses, and on which errors are returned.
MPI_Comm new_communicator();
// Whether MPI_Finalize has been called. Nearly any other call would then abort the process.
bool mpi_has_ended();

}  // namespace kerata::distribute
