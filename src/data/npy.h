#pragma once

#include <string>

#include "data/byte_source.h"
#include "kerata/array.h"

namespace kerata::data {

Array read_npy(ByteSource& source);
std::string encode_npy(const Array& array);

}  // namespace kerata::data
