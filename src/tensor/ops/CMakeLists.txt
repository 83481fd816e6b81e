kerata_room(ops)
