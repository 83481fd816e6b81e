#pragma once

#include <string>

#include "data/zip.h"
#include "kerata/array.h"

namespace kerata::data {

// The names of the arrays in an .npz.
std::vector<std::string> npz_names(const ZipReader& archive);

// One array of an .npz. The others are not looked at, so they may be of any type.
Array read_npz_array(const ZipReader& archive, const std::string& name);

}  // namespace kerata::data
