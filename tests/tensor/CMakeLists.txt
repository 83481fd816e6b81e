kerata_test(tensor)
