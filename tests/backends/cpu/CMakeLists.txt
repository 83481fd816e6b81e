kerata_test(cpu LIBRARIES hwy::hwy)
