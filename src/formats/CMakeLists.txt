kerata_room(formats LIBRARIES Crc32c::crc32c HighFive::HighFive)
