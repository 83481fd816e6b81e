add_executable(keras_runner runner.cpp)
kerata_defaults(keras_runner)
target_compile_options(keras_runner PRIVATE -O0)
target_link_libraries(keras_runner PRIVATE kerata fmt::fmt)

kerata_script_test(keras compare.py --build ${PROJECT_BINARY_DIR})
kerata_script_test(keras_slow compare.py SLOW --build ${PROJECT_BINARY_DIR} --slow)
kerata_script_test(keras_vocabulary vocabulary.py --build ${PROJECT_BINARY_DIR})
kerata_script_test(keras_random random_models.py --build ${PROJECT_BINARY_DIR} --seeds 0-35 --again)

add_subdirectory(ops)
