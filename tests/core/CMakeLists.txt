kerata_test(core)
