add_executable(keras_runner runner.cpp)
kerata_defaults(keras_runner)
target_compile_options(keras_runner PRIVATE -O0)
target_link_libraries(keras_runner PRIVATE kerata fmt::fmt)

# KERATA_TEST_PYTHON is read when the test runs. Without it, the test is skipped.
set(compare sh -c [[test -n "$KERATA_TEST_PYTHON" || exit 77 && exec "$KERATA_TEST_PYTHON" "$@"]] --
            ${CMAKE_CURRENT_SOURCE_DIR}/compare.py --build ${PROJECT_BINARY_DIR})
add_test(NAME keras COMMAND ${compare})
add_test(NAME keras_slow COMMAND ${compare} --slow CONFIGURATIONS Full)
set_tests_properties(keras keras_slow PROPERTIES SKIP_RETURN_CODE 77)
