find_package(hwy REQUIRED)
kerata_test(cpu LIBRARIES hwy::hwy)
