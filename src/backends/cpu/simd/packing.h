#pragma once

#include <cstdint>

#include "backends/cpu/simd/height_width.h"
#include "graph/node.h"

// Kernels that bring a block of a matrix into the form that multiply.h wants.
namespace kerata::backends::cpu::simd {

struct Block {
  std::int64_t row = 0, rows = 0, column = 0, columns = 0;

  Block transposed() const { return {column, columns, row, rows}; }
};

// NHWC images as a matrix: a row for each output pixel, which holds the pixels of its window. It is never stored whole.
struct Patches {
  HeightWidth image, output, window, stride, dilation, pad;
  std::int64_t channels = 0;
};

// A panel is a block of the right operand, this many vectors wide and small enough for the first-level cache.
inline constexpr int kPanelVectors = 8;

// A block is passed as the address of each of its rows.
using Rows = const float* const*;

// The bits of a word that are no signs, if it is a float and if it is two bfloat16.
inline constexpr std::uint32_t kFloatMagnitude = 0x7FFF'FFFF, kPairMagnitude = 0x7FFF'7FFF;

// A bit for each word of a block that is not zero. A row with no bits follows the last.
struct Nonzeros {
  static constexpr std::int64_t kMaskBits = 64;

  std::uint64_t* of_row(std::int64_t row) const { return masks + row * masks_per_row; }

  std::uint64_t* masks;
  std::int64_t masks_per_row;
};

struct Packing {
  // Finds the rows of a block. One that is not contiguous in the images is put together in its row of `spare`, which
  // must be a vector longer than the block's.
  void (*locate)(const Patches& patches, const float* images, const Block& block, const float** rows, float* spare,
                 std::int64_t spare_stride);
  void (*copy)(Rows rows, std::int64_t height, std::int64_t width, float* out, std::int64_t stride);
  void (*transpose)(Rows rows, std::int64_t height, std::int64_t width, float* out, std::int64_t stride);
  // Writes the rows of `out` from `first_row` on. A word is zero if it has no bit of `magnitude`.
  void (*mark_nonzeros)(Rows rows, std::int64_t height, std::int64_t width, std::uint32_t magnitude,
                        const Nonzeros& out, std::int64_t first_row);
};

Packing packing();

}  // namespace kerata::backends::cpu::simd
