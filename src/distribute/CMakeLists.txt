kerata_room(distribute FLAT)

if(NOT TARGET httplib::httplib)  # Only the program requires it.
  find_package(httplib QUIET)
endif()
if(TARGET httplib::httplib)
  add_subdirectory(hosts)
else()
  message(STATUS "cpp-httplib was not found: building without accelerators on several hosts")
endif()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI 3 COMPONENTS CXX)
if(MPI_FOUND)
  add_subdirectory(open_mpi)
else()
  message(STATUS "MPI was not found: building without training across machines")
endif()
