kerata_test(graph)
