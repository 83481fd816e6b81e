kerata_room(distribute)
