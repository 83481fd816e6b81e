if(NOT KERATA_BUILD_PYTHON)
  return()
endif()

# The Python is read when the tests run, as for kerata_script_test.
set(pytest [[test -n "$python" || exit 77 && exec "$python" -m pytest -q -p no:cacheprovider "$@"]])
add_test(NAME python COMMAND sh -c "python=$KERATA_TEST_PYTHON && ${pytest}" -- -m "not slow" ${CMAKE_CURRENT_SOURCE_DIR})
add_test(NAME python_slow CONFIGURATIONS Full
         COMMAND sh -c "python=$KERATA_TEST_FRAMEWORKS PYTHONPATH=$PYTHONPATH:$KERATA_TEST_KERAS_HUB && ${pytest}" --
                 -m slow ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(python python_slow PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT
                     "KERATA_TEST_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_BINARY_DIR}/python")
