find_package(GTest REQUIRED)
kerata_add_subfolders()
