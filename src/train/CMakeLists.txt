kerata_room(train)
