kerata_test(formats)
