find_package(libzip 1.10 REQUIRED)
find_package(ZLIB REQUIRED)
kerata_room(data LIBRARIES libzip::zip ZLIB::ZLIB)
