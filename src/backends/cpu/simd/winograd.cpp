#include "backends/cpu/simd/winograd.h"

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/winograd.cpp"
#include <hwy/foreach_target.h>
// Highway's other headers come after that one.
#include <hwy/highway.h>

#include "backends/cpu/simd/winograd_lines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {
namespace {

using std::int64_t;

// A square is transformed column by column and then row by row, for one vector of channels at a time.
template <int kIn, int kOut, Line<kOut> (*kTransform)(const Line<kIn>&)>
class Square {
 public:
  static void to_matrices(const SourceSquares& first, const Matrices& matrices, int64_t squares, int64_t channels) {
    SourceSquares source = first;
    const Matrices target = matrices;
    unsigned real_rows = 0;
    for (int y = 0; y < kIn; ++y) real_rows |= unsigned{y >= source.first_row && y < source.end_row} << y;
    for (int64_t row = 0; row < squares; ++row, source.move_to_next()) {
      for (int64_t channel = 0; channel < channels; channel += kLanes) {
        Square square;
        if (HWY_UNLIKELY(channels - channel < kLanes)) {
          square.read(source, real_rows, channel, channels - channel);
        } else if (real_rows == kAllRows) {
          square.read(source, kAllRows, channel, kLanes);
        } else {
          square.read(source, real_rows, channel, kLanes);
        }
        square.write(element(target, row, channel), kOut * target.place_stride, target.place_stride, kLanes);
      }
    }
  }

  static void from_matrices(const Matrices& matrices, const TargetSquares& first, int64_t squares, int64_t channels) {
    const Matrices source = matrices;
    TargetSquares target = first;
    for (int64_t row = 0; row < squares; ++row, target.corner += target.square_stride) {
      for (int64_t channel = 0; channel < channels; channel += kLanes) {
        Square square;
        square.read({element(source, row, channel), kIn * source.place_stride, source.place_stride}, kAllRows, 0,
                    kLanes);
        if (HWY_UNLIKELY(channels - channel < kLanes)) {
          square.write(target.corner + channel, target.row_stride, target.column_stride, channels - channel);
        } else {
          square.write(target.corner + channel, target.row_stride, target.column_stride, kLanes);
        }
      }
    }
  }

 private:
  static constexpr unsigned kAllRows = (1U << kIn) - 1;

  static HWY_INLINE float* element(const Matrices& matrices, int64_t row, std::uint64_t column) {
    return matrices.data + column / kPanelWidth * matrices.panel_stride + row * kPanelWidth + column % kPanelWidth;
  }

  HWY_INLINE void read(const SourceSquares& source, unsigned real_rows, int64_t channel, int64_t lanes) {
    const float* top = source.corner + channel;
    HWY_UNROLL(1)
    for (int x = 0; x < kIn; ++x, top += source.column_stride) {
      if (HWY_UNLIKELY(x < source.first_column || x >= source.end_column)) {
        HWY_UNROLL(8)
        for (int y = 0; y < kOut; ++y) rows_[y].at[x] = all(0);
        continue;
      }
      Line<kIn> column;
      HWY_UNROLL(8)
      for (int y = 0; y < kIn; ++y) {
        column.at[y] = (real_rows >> y & 1) != 0 ? load_up_to(top + y * source.row_stride, lanes) : all(0);
      }
      Line<kOut> transformed = kTransform(column);
      HWY_UNROLL(8)
      for (int y = 0; y < kOut; ++y) rows_[y].at[x] = transformed.at[y];
    }
  }

  HWY_INLINE void write(float* left, int64_t row_stride, int64_t column_stride, int64_t lanes) const {
    HWY_UNROLL(1)
    for (int y = 0; y < kOut; ++y, left += row_stride) {
      Line<kOut> transformed = kTransform(rows_[y]);
      HWY_UNROLL(8)
      for (int x = 0; x < kOut; ++x) store_up_to(transformed.at[x], left + x * column_stride, lanes);
    }
  }

  Line<kIn> rows_[kOut];
};

template <class Tiles>
WinogradTransforms transforms_of() {
  constexpr int kSize = Tiles::kSize, kSpan = kSize + 2;
  return {.size = kSize,
          .span = kSpan,
          .of_input = Square<kSpan, kSpan, Tiles::b>::to_matrices,
          .of_kernel = Square<3, kSpan, Tiles::g>::to_matrices,
          .of_result_gradient = Square<kSize, kSpan, Tiles::a>::to_matrices,
          .to_result = Square<kSpan, kSize, Tiles::a_transposed>::from_matrices,
          .to_kernel_gradient = Square<kSpan, 3, Tiles::g_transposed>::from_matrices};
}

WinogradTransforms find_transforms(int size) {
  return size == 2 ? transforms_of<TilesOfTwo>() : transforms_of<TilesOfFour>();
}

}  // namespace
}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerata::backends::cpu::simd {

HWY_EXPORT(find_transforms);

WinogradTransforms winograd_transforms(int size) { return HWY_DYNAMIC_DISPATCH(find_transforms)(size); }

}  // namespace kerata::backends::cpu::simd
#endif
