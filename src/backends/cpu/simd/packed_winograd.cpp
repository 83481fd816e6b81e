#include "backends/cpu/simd/packed_winograd.h"

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/packed_winograd.cpp"
#include <hwy/foreach_target.h>
// Highway's other headers come after that one.
#include <hwy/highway.h>

#include "backends/cpu/simd/finish-inl.h"
#include "backends/cpu/simd/register_tile-inl.h"
#include "backends/cpu/simd/winograd_lines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {
namespace {

using std::int64_t;

// Column by column, and then row by row.
template <bool kIsLine, int kIn, int kOut, Line<kOut> (*kTransform)(const Line<kIn>&), class Read, class Write>
HWY_INLINE void transform_square(const Read& read, const Write& write) {
  constexpr int kRows = kIsLine ? 1 : kOut;
  Line<kIn> rows[kRows];
  HWY_UNROLL(6)
  for (int x = 0; x < kIn; ++x) {
    if constexpr (kIsLine) {
      rows[0].at[x] = read(0, x);
    } else {
      Line<kIn> column;
      HWY_UNROLL(6)
      for (int y = 0; y < kIn; ++y) column.at[y] = read(y, x);
      const Line<kOut> transformed = kTransform(column);
      HWY_UNROLL(6)
      for (int y = 0; y < kOut; ++y) rows[y].at[x] = transformed.at[y];
    }
  }
  HWY_UNROLL(6)
  for (int y = 0; y < kRows; ++y) {
    const Line<kOut> transformed = kTransform(rows[y]);
    HWY_UNROLL(6)
    for (int x = 0; x < kOut; ++x) write(y, x, transformed.at[x]);
  }
}

#define KERATA_INLINED HWY_ATTR __attribute__((always_inline))

template <class Tiles, bool kIsLine>
struct Transforms {
  static constexpr int kSize = Tiles::kSize, kSpan = kSize + 2;

  // The places are written in order.
  struct Places {
    HWY_INLINE void operator()(int, int, Floats value) const {
      hn::StoreU(value, kFloats, next);
      next += stride;
      make_opaque(next);
    }

    mutable float* next;
    int64_t stride;
  };

  static void of_pixels(const TilePixels& given, float* square, int64_t place_stride) {
    const TilePixels pixels = given;
    const bool is_inside = pixels.first_row <= 0 && pixels.first_column <= 0 &&
                           pixels.end_row >= (kIsLine ? 1 : kSpan) && pixels.end_column >= kSpan;
    for (int64_t channel = 0; channel < pixels.channels; channel += kLanes) {
      const int64_t lanes = pixels.channels - channel;
      const float* top = pixels.corner + channel - pixels.column_stride;
      const auto pixel = [&](int y) KERATA_INLINED {
        if (y == 0) make_opaque(top += pixels.column_stride);
        return top + y * pixels.row_stride;
      };
      const Places places{square + channel, place_stride};
      if (is_inside && lanes >= kLanes) {
        transform_square<kIsLine, kSpan, kSpan, Tiles::b>(
            [&](int y, int) KERATA_INLINED { return hn::LoadU(kFloats, pixel(y)); }, places);
        continue;
      }
      const auto read = [&](int y, int x) KERATA_INLINED {
        const float* source = pixel(y);
        const bool is_real =
            y >= pixels.first_row && y < pixels.end_row && x >= pixels.first_column && x < pixels.end_column;
        return is_real ? load_up_to(source, lanes) : all(0);
      };
      transform_square<kIsLine, kSpan, kSpan, Tiles::b>(read, places);
    }
  }

  static void of_taps(const float* taps, int64_t tap_stride, int64_t filters, float* square, int64_t place_stride) {
    for (int64_t filter = 0; filter < filters; filter += kLanes) {
      const auto read = [&](int y, int x) KERATA_INLINED {
        return load_up_to(taps + (3 * y + x) * tap_stride + filter, filters - filter);
      };
      transform_square<kIsLine, 3, kSpan, Tiles::g>(read, Places{square + filter, place_stride});
    }
  }

  static void to_results(const float* square, int64_t place_stride, const TileResults& given) {
    const TileResults results = given;
    const Finisher finisher(results.finish, results.out);
    const int64_t row_of_places = kSpan * place_stride;
    for (int64_t filter = 0; filter < results.filters; filter += kLanes) {
      const Floats bias = hn::LoadU(kFloats, results.bias + filter);
      const float* top = square + filter - place_stride;
      const auto read = [&](int y, int) KERATA_INLINED {
        if (y == 0) make_opaque(top += place_stride);
        return hn::LoadU(kFloats, top + y * row_of_places);
      };
      const auto write = [&](int y, int x, Floats sum) KERATA_INLINED {
        if (HWY_UNLIKELY(y >= results.rows || x >= results.columns)) return;
        const int64_t at = results.corner + y * results.row_stride + x * results.column_stride + filter;
        finisher.store(hn::Add(sum, bias), at, results.filters - filter);
      };
      transform_square<kIsLine, kSpan, kSize, Tiles::a_transposed>(read, write);
    }
  }

  static TileTransforms listed() { return {of_pixels, of_taps, to_results}; }
};

#undef KERATA_INLINED

TileTransforms find_tile_transforms(int size, bool is_line) {
  if (is_line) return size == 2 ? Transforms<TilesOfTwo, true>::listed() : Transforms<TilesOfFour, true>::listed();
  return size == 2 ? Transforms<TilesOfTwo, false>::listed() : Transforms<TilesOfFour, false>::listed();
}

}  // namespace
}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerata::backends::cpu::simd {

HWY_EXPORT(find_tile_transforms);

TileTransforms tile_transforms(int size, bool is_line) {
  return HWY_DYNAMIC_DISPATCH(find_tile_transforms)(size, is_line);
}

}  // namespace kerata::backends::cpu::simd
#endif
