kerata_room(frozen LIBRARIES Crc32c::crc32c)
