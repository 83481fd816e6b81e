#pragma once

#include <zip.h>

namespace kerata::data {

// Where libzip writes a new archive: straight into this empty file, which stays the caller's. Given a path, libzip
// would make a temporary file of its own, which a killed process leaves behind. Null, with `error` set, on failure.
zip_source_t* zip_sink(int descriptor, zip_error_t* error);

}  // namespace kerata::data
