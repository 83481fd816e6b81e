kerata_test(distribute)
