kerata_test(cli)
add_dependencies(cli_test kerata_cli examples)
target_compile_definitions(cli_test PRIVATE KERATA_DATA_FIXTURES="${PROJECT_SOURCE_DIR}/tests/data/fixtures")
