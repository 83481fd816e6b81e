kerata_room(backends FLAT)
kerata_add_subfolders()
