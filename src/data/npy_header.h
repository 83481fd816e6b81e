#pragma once

#include <string>

#include "data/elements.h"

namespace kerata::data {

struct NpyHeader {
  StoredType type;
  bool fortran_order;
  Shape shape;
  std::size_t data_offset = 0;
};

// Reads all that comes before the data, in any version of the format.
NpyHeader read_npy_header(ByteSource& source);

// All that comes before the data of a row-major array.
std::string make_npy_header(const Shape& shape, DType dtype);

}  // namespace kerata::data
