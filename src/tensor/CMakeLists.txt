kerata_room(tensor)
