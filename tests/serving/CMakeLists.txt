kerata_test(serving)
