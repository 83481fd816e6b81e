enable_language(C)  # HDF5's package looks for itself with the C compiler.
find_package(HighFive 3 REQUIRED)
kerata_room(formats LIBRARIES HighFive::HighFive)
