kerata_room(graph)
