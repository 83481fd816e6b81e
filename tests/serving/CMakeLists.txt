kerata_test(serving)
target_compile_definitions(serving_test PRIVATE KERATA_RELEASED="${CMAKE_CURRENT_SOURCE_DIR}/released")
