kerata_script_test(docs docs_test.py)
kerata_script_test(docs_keras keras_test.py SLOW)
set_property(TEST docs APPEND PROPERTY ENVIRONMENT "KERATA_TEST_CXX=${CMAKE_CXX_COMPILER} ${CMAKE_CXX_FLAGS}")
