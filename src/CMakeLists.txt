set(abi_version ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
set(maps ${PROJECT_BINARY_DIR}/exports)
file(GLOB_RECURSE public_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/*.h)
add_custom_command(
  OUTPUT ${maps}/public.map ${maps}/internal.map
  COMMAND ${CMAKE_COMMAND} -Droot=${PROJECT_SOURCE_DIR} -Dversion=${PROJECT_VERSION} -Dabi_version=${abi_version}
          -Doutput=${maps} -P ${PROJECT_SOURCE_DIR}/cmake/write_exports.cmake
  DEPENDS ${public_headers} exports.map.in ${PROJECT_SOURCE_DIR}/cmake/write_exports.cmake)
add_custom_target(kerata_exports DEPENDS ${maps}/public.map ${maps}/internal.map)

# What kerata_room adds its objects and their libraries to.
add_library(kerata_rooms INTERFACE)

function(kerata_library target map)
  add_library(${target} SHARED ${ARGN})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:kerata_rooms> ${CMAKE_DL_LIBS})
  target_link_options(${target} PRIVATE "LINKER:--version-script=${map}")
  set_target_properties(${target} PROPERTIES OUTPUT_NAME kerata LINK_DEPENDS ${map})
  add_dependencies(${target} kerata_exports)
endfunction()

kerata_library(kerata ${maps}/public.map)
kerata_installed(kerata)
add_library(kerata::kerata ALIAS kerata)

# The same objects with nothing hidden, for the tests. It has the same name, so that a module which a test loads binds
# to it, and not to a second copy of the library.
set(internal_folder ${PROJECT_BINARY_DIR}/lib-internal)
if(KERATA_BUILD_TESTS)
  kerata_library(kerata_internal ${maps}/internal.map)
  set_target_properties(kerata_internal PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${internal_folder})
  file(MAKE_DIRECTORY ${internal_folder})
endif()

add_custom_target(kerata_modules)
if(KERATA_BUILD_PROGRAM)
  kerata_add_subfolders()
  kerata_installed(kerata_cli)
else()
  kerata_add_subfolders(EXCEPT cli jobs)
endif()

if(TARGET kerata_jobs)
  add_library(kerata::jobs ALIAS kerata_jobs)
  set_target_properties(kerata_jobs PROPERTIES EXPORT_NAME jobs)
  target_link_libraries(kerata_jobs INTERFACE kerata)
endif()

if(KERATA_SANITIZE)
  # Instrumented code is very slow to optimize, and only the kernels need it.
  target_compile_options(kerata_cpu PRIVATE -O1)
else()
  # These describe a computation and do not run it, so optimizing them further would only slow the build.
  foreach(target kerata_ops kerata_pjrt kerata_nn kerata_formats)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
  endforeach()
endif()
