#pragma once

#include <cstdint>

#include "backends/cpu/simd/prefetches.h"

// The transforms and the products of Winograd's 3x3 convolution. A transform turns small squares of pixels into others,
// channel by channel.
namespace kerata::backends::cpu::simd {

inline constexpr int kLargestSquare = 6, kWidestWinogradPanel = 32;

// The first of a run of squares to read. Padding reads as zero.
struct SourceSquares {
  void move_to_next() {
    corner += square_stride;
    first_column -= columns_per_square;
    end_column -= columns_per_square;
  }

  const float* corner = nullptr;
  std::int64_t row_stride = 0, column_stride = 0, square_stride = 0;
  // The rows and columns that are not padding, counted from the corner.
  std::int64_t first_row = 0, end_row = kLargestSquare, first_column = 0, end_column = kLargestSquare;
  // How far each square is from the one before, if that brings the padding nearer.
  std::int64_t columns_per_square = 0;
};

struct TargetSquares {
  float* corner = nullptr;
  std::int64_t row_stride = 0, column_stride = 0, square_stride = 0;
};

// Transformed squares: a matrix for each place in the square, with a row for each square and a column for each channel.
// A matrix is a series of panels, each of which holds a few columns of all rows.
struct Matrices {
  // The column must be the first of a panel.
  Matrices from(std::int64_t row, std::int64_t column) const {
    return {data + row * panel_width + column / panel_width * panel_stride, panel_width, panel_stride, place_stride};
  }

  float* data = nullptr;
  std::int64_t panel_width = 0, panel_stride = 0, place_stride = 0;
};

using ToMatrices = void (*)(const SourceSquares& source, const Matrices& target, std::int64_t squares,
                            std::int64_t channels);
using FromMatrices = void (*)(const Matrices& source, const TargetSquares& target, std::int64_t squares,
                              std::int64_t channels);

// A tile of `size` x `size` results takes `span` x `span` products, where span = size + 2.
struct WinogradTransforms {
  std::int64_t size, span;
  ToMatrices of_input, of_kernel, of_result_gradient;
  FromMatrices to_result, to_kernel_gradient;
};

// `size` is 2 or 4.
WinogradTransforms winograd_transforms(int size);

// (height, depth) times (depth, width). The sums' spare rows and columns are overwritten.
struct MatrixProducts {
  Matrices lhs, rhs, sums;
  std::int64_t height = 0, depth = 0, width = 0;
  bool accumulate = false;
};

struct WinogradProducts {
  // How many rows a product of this height works on. Its matrices must have room for them.
  std::int64_t padded_rows(std::int64_t height) const {
    const std::int64_t unit = rows_at_once / 3;
    return height <= unit ? 2 * unit : (height + unit - 1) / unit * unit;
  }

  std::int64_t lanes, panel_width, rows_at_once;
  void (*multiply)(const MatrixProducts& products, std::int64_t places, Prefetches prefetches);
  // The left matrices are (depth, height).
  void (*multiply_transposed)(const MatrixProducts& products, std::int64_t places, Prefetches prefetches);
};

WinogradProducts winograd_products();

}  // namespace kerata::backends::cpu::simd
