kerata_room(nn)
