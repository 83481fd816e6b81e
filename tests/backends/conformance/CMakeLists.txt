kerata_test(conformance)
