#pragma once

#include <cstdint>

#include "graph/node.h"

// Kernels that bring a block of a matrix into the form that multiply.h wants.
namespace kerata::backends::cpu::simd {

struct Block {
  std::int64_t row = 0, rows = 0, column = 0, columns = 0;

  Block transposed() const { return {column, columns, row, rows}; }
};

// NHWC images as a matrix: a row for each output pixel, which holds the pixels of its window. It is never stored whole.
struct Patches {
  graph::HeightWidth image, output, window, stride, dilation, pad;
  std::int64_t channels = 0;
};

// A panel is a block of the right operand, this many vectors wide and small enough for the first-level cache.
inline constexpr int kPanelVectors = 8;

// A block is passed as the address of each of its rows.
using Rows = const float* const*;

// The elements that are not zero, row after row.
struct SparseRows {
  float* values;
  std::uint32_t* offsets;  // Of the row of a panel that each value multiplies, in bytes.
  std::uint32_t* ends;     // One a row, and a 0 before the first.
};

struct Packing {
  // Finds the rows of a block. One that is not contiguous in the images is put together in its row of `spare`, which
  // must be a vector longer than the block's.
  void (*locate)(const Patches& patches, const float* images, const Block& block, const float** rows, float* spare,
                 std::int64_t spare_stride);
  void (*copy)(Rows rows, std::int64_t height, std::int64_t width, float* out, std::int64_t stride);
  void (*transpose)(Rows rows, std::int64_t height, std::int64_t width, float* out, std::int64_t stride);
  // Adds to `out`, which holds `first_row` rows and has a vector to spare.
  void (*compress)(Rows rows, std::int64_t height, std::int64_t width, const SparseRows& out, std::int64_t first_row);
};

Packing packing();

}  // namespace kerata::backends::cpu::simd
