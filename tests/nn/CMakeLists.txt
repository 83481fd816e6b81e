kerata_test(nn)
