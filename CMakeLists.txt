cmake_minimum_required(VERSION 3.25)
project(kerata VERSION 0.1.0 DESCRIPTION "Keras in C++, compiled" LANGUAGES CXX)

option(KERATA_BUILD_TESTS "Build the tests and the examples" ${PROJECT_IS_TOP_LEVEL})
option(KERATA_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

include(cmake/targets.cmake)
find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

add_subdirectory(src)
if(KERATA_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
