kerata_test(cli)
add_dependencies(cli_test kerata_cli examples)
