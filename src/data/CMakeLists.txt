kerata_room(data)
