kerata_test(train)
