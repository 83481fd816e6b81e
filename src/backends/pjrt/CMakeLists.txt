# PJRT's header comes with XLA's CPU plugin: pip install --no-deps --target PREFIX/share/kerata/plugins xla-cpu-pjrt
set(plugins share/kerata/plugins)
set(header_folder xla_plugins/xla_cpu_pjrt/include)
find_path(KERATA_PJRT_INCLUDE_DIR pjrt_c_api.h PATH_SUFFIXES ${plugins}/${header_folder}
          DOC "The folder of PJRT's C header")

kerata_room(pjrt FLAT)
if(KERATA_PJRT_INCLUDE_DIR)
  add_subdirectory(runtime)
  target_compile_definitions(kerata_pjrt PRIVATE KERATA_HAS_PJRT)
  # The library looks for plugins under its own prefix, which for a build is the build folder.
  if(KERATA_PJRT_INCLUDE_DIR MATCHES "^(.*)/${header_folder}/?$")
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/kerata)
    file(CREATE_LINK ${CMAKE_MATCH_1} ${PROJECT_BINARY_DIR}/${plugins} SYMBOLIC)
  endif()
else()
  message(STATUS "pjrt_c_api.h was not found (KERATA_PJRT_INCLUDE_DIR): building without TPUs, GPUs and xla-cpu")
endif()
