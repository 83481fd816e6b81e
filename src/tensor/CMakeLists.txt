kerata_room(tensor FLAT)
add_subdirectory(ops)
add_subdirectory(frozen)
