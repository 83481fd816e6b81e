#pragma once

#include <bit>
#include <cstddef>
#include <optional>

#include "data/byte_source.h"
#include "kerata/array.h"

namespace kerata::data {

// How a file stores one number.
struct StoredType {
  char kind;  // NumPy's letter: b for bool, i for signed, u for unsigned, f for float.
  std::size_t size;
  std::endian order;
};

// The DType that such numbers are read as, if it holds them byte for byte.
std::optional<DType> unconverted_dtype(const StoredType& type);

// Reads the rest of `source` as a row-major array, in the DType that is nearest to `type`.
// Throws if the type has no counterpart, a value does not fit, or the amount of data is not that of `shape`.
Array read_elements(ByteSource& source, const Shape& shape, const StoredType& type);

}  // namespace kerata::data
