if(NOT TARGET kerata_mpi)
  return()
endif()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI 3 REQUIRED COMPONENTS CXX)

# These cases need several ranks, so the script runs them.
add_executable(mpi_cases library_cases.cpp)
kerata_defaults(mpi_cases)
target_compile_options(mpi_cases PRIVATE -O0)
target_link_libraries(mpi_cases PRIVATE kerata_test_support GTest::gtest_main MPI::MPI_CXX)
add_dependencies(mpi_cases kerata_mpi)
kerata_script_test(mpi processes_test.py)
