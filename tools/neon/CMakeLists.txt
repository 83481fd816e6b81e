# Cross-compiles tests/backends/cpu for 64-bit Arm, for `make test-neon`. It needs no library built for Arm: those that
# the CPU backend uses give only their headers, from LIBRARIES, and stand_ins.cpp has the rest.
cmake_minimum_required(VERSION 3.25)
project(kerata_neon LANGUAGES CXX)

if(NOT EXISTS ${GOOGLETEST}/googletest/src/gtest-all.cc)
  message(FATAL_ERROR "Expected GoogleTest's sources in ${GOOGLETEST}: install Debian's googletest, or set GOOGLETEST")
endif()

cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 32)

include_directories(${root}/include ${root}/src ${root}/tests)
include_directories(SYSTEM ${GOOGLETEST}/googletest ${GOOGLETEST}/googletest/include ${LIBRARIES}/include/eigen3)
add_compile_definitions(NDEBUG FMT_HEADER_ONLY HWY_HEADER_ONLY HWY_COMPILE_ONLY_STATIC KERATA_VERSION="0")
# Highway's Neon target includes AES. Sections let the linker drop what calls the parts that are left out.
add_compile_options(-march=armv8-a+crypto -ffp-contract=off -ffunction-sections -fdata-sections -Wno-psabi
                    -idirafter${LIBRARIES}/include)

add_executable(cpu_test stand_ins.cpp ${GOOGLETEST}/googletest/src/gtest-all.cc
                        ${GOOGLETEST}/googletest/src/gtest_main.cc)
set_target_properties(cpu_test PROPERTIES UNITY_BUILD OFF)
# `fit` refers to checkpoints and logs, which need HDF5 and which no test here uses.
target_link_options(cpu_test PRIVATE -no-pie -static-libstdc++ -static-libgcc -pthread LINKER:--gc-sections
                                     LINKER:--unresolved-symbols=ignore-in-object-files)

# part(NAME OPTIMIZATION GLOB|GLOB_RECURSE PATTERN...): adds those sources to the program.
function(part name optimization search)
  list(TRANSFORM ARGN PREPEND ${root})
  file(${search} sources CONFIGURE_DEPENDS ${ARGN})
  list(FILTER sources EXCLUDE REGEX "/(onednn|instruction_cap)\\.cpp$")
  add_library(${name} OBJECT ${sources})
  target_compile_options(${name} PRIVATE ${optimization})
  target_link_libraries(cpu_test PRIVATE ${name})
endfunction()

# The vector kernels are optimized as in a release, and the rest only where emulating it would take longer.
part(cpu -O1 GLOB_RECURSE src/backends/cpu/*.cpp)
file(GLOB vector_sources CONFIGURE_DEPENDS ${root}src/backends/cpu/simd/*.cpp)
set_source_files_properties(${vector_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O2)
set_source_files_properties(${root}src/backends/cpu/steps/eigen.cpp ${root}src/core/half.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O0)
part(core -O1 GLOB src/core/*.cpp)
part(reference -O1 GLOB tests/support/reference_*.cpp tests/support/testing.cpp)
part(graph -O0 GLOB_RECURSE src/graph/*.cpp)
part(tests -O0 GLOB_RECURSE tests/backends/cpu/*.cpp)

# Some of the tests reach their kernel through an op, a layer or `fit`.
part(backends -O0 GLOB src/backends/*.cpp src/backends/pjrt/*.cpp)
part(tensor -O0 GLOB src/tensor/*.cpp)
part(ops -O0 GLOB src/tensor/ops/*.cpp)
part(data -O0 GLOB src/data/dataset.cpp src/data/rows.cpp src/data/sh*.cpp src/data/stage*.cpp src/data/workers.cpp)
part(distribute -O0 GLOB src/distribute/*.cpp)
part(nn -O0 GLOB_RECURSE src/nn/*.cpp)
part(train -O0 GLOB_RECURSE src/train/*.cpp)
