kerata_module(mpi LIBRARIES MPI::MPI_CXX)
