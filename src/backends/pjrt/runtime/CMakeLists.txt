kerata_room(pjrt_runtime)
target_include_directories(kerata_pjrt_runtime SYSTEM PRIVATE ${KERATA_PJRT_INCLUDE_DIR})
