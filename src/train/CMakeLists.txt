kerata_room(train LIBRARIES Crc32c::crc32c)
