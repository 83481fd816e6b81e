kerata_test(data)
