kerata_room(distribute FLAT)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI 3 COMPONENTS CXX)
if(MPI_FOUND)
  add_subdirectory(open_mpi)
else()
  message(STATUS "MPI was not found: building without training across machines")
endif()
