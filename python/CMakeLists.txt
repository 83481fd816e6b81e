find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module Development.SABIModule)
find_package(nanobind 3.1 CONFIG REQUIRED HINTS ${Python_SITEARCH}/nanobind)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
# With its own library in another package, nanobind keeps to the stable ABI of Python 3.11 too.
nanobind_add_module(kerata_python BACKEND_MODULE nanobind_backend STABLE_ABI_VERSION 3.11 NB_SUPPRESS_WARNINGS ${sources})
kerata_defaults(kerata_python)
target_link_libraries(kerata_python PRIVATE kerata fmt::fmt)
set_target_properties(kerata_python PROPERTIES OUTPUT_NAME _native)

add_library(kerata_newer_runtime SHARED runtime/newer_runtime.cpp)
kerata_defaults(kerata_newer_runtime)
target_link_libraries(kerata_newer_runtime PRIVATE gcc)  # The static one, before the libgcc_s that may be too old.
set_target_properties(kerata_newer_runtime PROPERTIES OUTPUT_NAME newer_runtime-kerata)

if(SKBUILD)
  install(CODE "execute_process(
    COMMAND [[${Python_EXECUTABLE}]] -E [[${PROJECT_SOURCE_DIR}/tools/wheel_binaries.py]] --build [[${PROJECT_BINARY_DIR}]]
            --nanobind [[${NB_DIR}]] --into [[${SKBUILD_PLATLIB_DIR}]]
    COMMAND_ERROR_IS_FATAL ANY)")
else()
  # With this build's python/ on PYTHONPATH, Python imports the sources and this build's module.
  set(package ${PROJECT_BINARY_DIR}/python/keras_kerata)
  file(MAKE_DIRECTORY ${package})
  file(GLOB parts CONFIGURE_DEPENDS keras_kerata/*.py keras_kerata/*/__init__.py)
  list(TRANSFORM parts REPLACE "(keras_kerata/[a-z_]+)/__init__.py$" "\\1")
  foreach(part IN LISTS parts ITEMS ../../lib/_native.abi3.so)
    cmake_path(GET part FILENAME name)
    file(CREATE_LINK ${part} ${package}/${name} SYMBOLIC)
  endforeach()
endif()
