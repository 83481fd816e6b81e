kerata_add_subfolders()
