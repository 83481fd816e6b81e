#pragma once

#include <cstdint>

// The transforms of Winograd's 3x3 convolution. Each turns small squares of pixels into others, channel by channel.
namespace kerata::backends::cpu::simd {

inline constexpr int kLargestSquare = 6;

// The first of a run of squares to read. Padding reads as zero.
struct SourceSquares {
  const float* corner = nullptr;
  std::int64_t row_stride = 0, column_stride = 0;
  std::int64_t square_stride = 0;
  // The rows and columns that are not padding, counted from the corner.
  std::int64_t first_row = 0, end_row = kLargestSquare, first_column = 0, end_column = kLargestSquare;
  std::int64_t columns_per_square =
      0;  // How far each square is from the one before, if that brings the padding nearer.
};

struct TargetSquares {
  float* corner = nullptr;
  std::int64_t row_stride = 0, column_stride = 0;
  std::int64_t square_stride = 0;
};

using Transform = void (*)(const SourceSquares& source, const TargetSquares& target, std::int64_t squares,
                           std::int64_t channels);

// A tile of `size` x `size` results takes `span` x `span` products, where span = size + 2.
struct WinogradTransforms {
  std::int64_t size, span;
  Transform of_input, of_kernel, of_result_gradient;  // To the products' operands.
  Transform to_result, to_kernel_gradient;            // From their sums.
};

// `size` is 2 or 4.
WinogradTransforms winograd_transforms(int size);

}  // namespace kerata::backends::cpu::simd
