#pragma once

#include <map>
#include <memory>
#include <string>
#include "kerata/array.h"

namespace kerata::data {

using NamedArrays = std::map<std::string, Array>;

// The arrays borrow from `file` where they can.
NamedArrays parse_safetensors(const std::shared_ptr<const std::byte>& file, std::uint64_t size);
// All that comes before the arrays' bytes, which follow in the map's order.
std::string safetensors_header(const NamedArrays& arrays);

}  // namespace kerata::data
