kerata_test(formats LIBRARIES HighFive::HighFive)
target_compile_definitions(formats_test PRIVATE KERATA_OLD_FILES="${PROJECT_SOURCE_DIR}/tests/keras/old_files"
                                                KERATA_RELEASED_FILES="${CMAKE_CURRENT_SOURCE_DIR}/released")
