find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind 3.1 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
# With its own library in another package, nanobind keeps to the stable ABI of Python 3.11 too.
nanobind_add_module(kerata_python BACKEND_MODULE nanobind_backend STABLE_ABI_VERSION 3.11 NB_SUPPRESS_WARNINGS ${sources})
kerata_defaults(kerata_python)
target_link_libraries(kerata_python PRIVATE kerata fmt::fmt)
set_target_properties(kerata_python PROPERTIES OUTPUT_NAME _native)
