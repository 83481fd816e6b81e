#pragma once

#include "data/byte_source.h"
#include "kerata/array.h"

namespace kerata::data {

Array read_idx(ByteSource& source);

}  // namespace kerata::data
