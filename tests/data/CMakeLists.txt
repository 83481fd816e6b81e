kerata_test(data LIBRARIES httplib::httplib ZLIB::ZLIB)
target_compile_definitions(data_test PRIVATE KERATA_WRITE_ARRAYS="${CMAKE_CURRENT_SOURCE_DIR}/write_arrays.py"
                                             KERATA_DATA_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures"
                                             KERATA_DATA_RELEASED="${CMAKE_CURRENT_SOURCE_DIR}/released")
