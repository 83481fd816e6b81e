#include "backends/cpu/simd/packing.h"

#include <algorithm>

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/packing.cpp"
#include <hwy/foreach_target.h>
// Highway's other headers come after that one.
#include <hwy/highway.h>

#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {
namespace {

using std::int64_t;

// A column of a patch matrix.
struct Tap {
  Tap(const Patches& patches, int64_t column)
      : y(column / patches.channels / patches.window[1]),
        x(column / patches.channels % patches.window[1]),
        channel(column % patches.channels) {}

  int64_t y, x, channel;
};

HWY_INLINE bool within(int64_t index, int64_t size) { return index >= 0 && index < size; }

// Copies `count` elements, from `tap` on, of the window whose corner is at (top, left).
HWY_INLINE void assemble(const Patches& patches, const float* image, int64_t top, int64_t left, Tap tap, int64_t count,
                         float* out) {
  const auto [height, width] = patches.image;
  const bool unbroken_rows = patches.dilation[1] == 1 && left >= 0 && left + patches.window[1] <= width;
  while (count > 0) {
    const int64_t y = top + tap.y * patches.dilation[0], x = left + tap.x * patches.dilation[1];
    const int64_t taps = unbroken_rows ? patches.window[1] - tap.x : 1;
    const int64_t run = std::min(taps * patches.channels - tap.channel, count);
    if (within(y, height) && within(x, width)) {
      const float* source = image + (y * width + x) * patches.channels + tap.channel;
      for (int64_t i = 0; i < run; i += kLanes) hn::StoreU(load_up_to(source + i, run - i), kFloats, out + i);
    } else {
      for (int64_t i = 0; i < run; i += kLanes) hn::StoreU(all(0), kFloats, out + i);
    }
    out += run;
    count -= run;
    tap.channel = 0;
    tap.x += taps;
    if (tap.x == patches.window[1]) {
      tap.x = 0;
      ++tap.y;
    }
  }
}

// The same for a whole window with no padding in it. It reads up to a vector beyond each of the window's rows.
HWY_INLINE void assemble_interior(const float* corner, int64_t window_rows, int64_t row_stride, int64_t run,
                                  float* out) {
  for (int64_t y = 0; y < window_rows; ++y, corner += row_stride, out += run) {
    for (int64_t i = 0; i < run; i += kLanes) hn::StoreU(hn::LoadU(kFloats, corner + i), kFloats, out + i);
  }
}

void locate(const Patches& shared, const float* images, const Block& block, const float** rows, float* spare,
            int64_t spare_stride) {
  const Patches patches = shared;  // The compiler can keep a copy in registers.
  const auto [height, width] = patches.image;
  const Tap first(patches, block.column), last(patches, block.column + block.columns - 1);
  const bool may_be_contiguous = first.y == last.y && (first.x == last.x || patches.dilation[1] == 1);
  const int64_t image_size = height * width * patches.channels, run = patches.window[1] * patches.channels;
  const bool whole_window = block.columns == patches.window[0] * run && patches.dilation == HeightWidth{1, 1};
  const int64_t last_corner = image_size - (patches.window[0] - 1) * width * patches.channels - run - kLanes;

  const float* image = images + block.row / patches.output[1] / patches.output[0] * image_size;
  int64_t output_y = block.row / patches.output[1] % patches.output[0], output_x = block.row % patches.output[1];
  for (int64_t i = 0; i < block.rows; ++i) {
    const int64_t top = output_y * patches.stride[0] - patches.pad[0],
                  left = output_x * patches.stride[1] - patches.pad[1];
    const int64_t y = top + first.y * patches.dilation[0], x = left + first.x * patches.dilation[1];
    const int64_t offset = (y * width + x) * patches.channels + first.channel;
    const bool starts_inside = within(y, height) && x >= 0;
    float* own_row = spare + i * spare_stride;
    rows[i] = own_row;
    if (may_be_contiguous && starts_inside && x + last.x - first.x < width) {
      rows[i] = image + offset;
    } else if (whole_window && starts_inside && x + patches.window[1] <= width && offset <= last_corner) {
      assemble_interior(image + offset, patches.window[0], width * patches.channels, run, own_row);
    } else {
      assemble(patches, image, top, left, first, block.columns, own_row);
    }
    if (++output_x < patches.output[1]) continue;
    output_x = 0;
    if (++output_y < patches.output[0]) continue;
    output_y = 0;
    image += image_size;
  }
}

void copy(Rows rows, int64_t height, int64_t width, float* out, int64_t stride) {
  for (int64_t row = 0; row < height; ++row, out += stride) {
    const float* source = rows[row];
    if (width < kLanes) {
      store_up_to(load_up_to(source, width), out, width);
      continue;
    }
    int64_t i = 0;
    for (; i + 4 * kLanes <= width; i += 4 * kLanes) {
      HWY_UNROLL(4)
      for (int j = 0; j < 4 * kLanes; j += kLanes) hn::StoreU(hn::LoadU(kFloats, source + i + j), kFloats, out + i + j);
    }
    for (; i < width; i += kLanes) {
      const int64_t at = std::min(i, width - kLanes);  // The last vector overlaps the one before.
      hn::StoreU(hn::LoadU(kFloats, source + at), kFloats, out + at);
    }
  }
}

// Four elements each of rows 0, 4, 8 and so on.
template <class D>
HWY_INLINE hn::Vec<D> load_quads(D d, Rows rows, int64_t column) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return hn::LoadU(d, rows[0] + column);
  } else {
    constexpr hn::Half<D> kHalf;
    return hn::Combine(d, load_quads(kHalf, rows + hn::MaxLanes(kHalf), column), load_quads(kHalf, rows, column));
  }
}

// Four columns of a vector's worth of rows.
HWY_INLINE void transpose_quads(Rows rows, int64_t column, float* out, int64_t stride) {
  constexpr auto d = kFloats;
  const Floats a = load_quads(d, rows, column), b = load_quads(d, rows + 1, column);
  const Floats c = load_quads(d, rows + 2, column), e = load_quads(d, rows + 3, column);
  const Floats ac_low = hn::InterleaveLower(d, a, c), ac_high = hn::InterleaveUpper(d, a, c);
  const Floats be_low = hn::InterleaveLower(d, b, e), be_high = hn::InterleaveUpper(d, b, e);
  hn::StoreU(hn::InterleaveLower(d, ac_low, be_low), d, out);
  hn::StoreU(hn::InterleaveUpper(d, ac_low, be_low), d, out + stride);
  hn::StoreU(hn::InterleaveLower(d, ac_high, be_high), d, out + 2 * stride);
  hn::StoreU(hn::InterleaveUpper(d, ac_high, be_high), d, out + 3 * stride);
}

void transpose(Rows rows, int64_t height, int64_t width, float* out, int64_t stride) {
  if (height < kLanes || width < 4) {
    for (int64_t row = 0; row < height; ++row) {
      for (int64_t column = 0; column < width; ++column) out[column * stride + row] = rows[row][column];
    }
    return;
  }
  // In each direction, the last piece overlaps the one before.
  for (int64_t next_row = 0; next_row < height; next_row += kLanes) {
    const int64_t row = std::min(next_row, height - kLanes);
    const float* sources[kLanes];
    std::copy_n(rows + row, kLanes, sources);
    for (int64_t next_column = 0; next_column < width; next_column += 4) {
      const int64_t column = std::min(next_column, width - 4);
      transpose_quads(sources, column, out + column * stride + row, stride);
    }
  }
}

void mark_nonzeros(Rows rows, int64_t height, int64_t width, std::uint32_t magnitude, const Nonzeros& out,
                   int64_t first_row) {
  constexpr auto kWords = kTag<std::uint32_t>;
  const auto bits_of = [&](Floats vector) HWY_ATTR {
    return hn::BitsFromMask(kWords,
                            hn::Ne(hn::And(hn::BitCast(kWords, vector), hn::Set(kWords, magnitude)), hn::Zero(kWords)));
  };
  std::uint64_t* masks = out.of_row(first_row);
  for (int64_t row = 0; row < height; ++row) {
    for (int64_t begin = 0; begin < width; begin += Nonzeros::kMaskBits) {
      const float* source = rows[row] + begin;
      std::uint64_t mask = 0;
      if (const int64_t left = width - begin; left >= Nonzeros::kMaskBits) {
        HWY_UNROLL(16)
        for (int i = 0; i < Nonzeros::kMaskBits; i += kLanes) mask |= bits_of(hn::LoadU(kFloats, source + i)) << i;
      } else {
        for (int i = 0; i < left; i += kLanes) mask |= bits_of(load_up_to(source + i, left - i)) << i;
      }
      *masks++ = mask;
    }
  }
  std::fill_n(masks, out.masks_per_row, 0);
}

Packing find_packing() { return {locate, copy, transpose, mark_nonzeros}; }

}  // namespace
}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerata::backends::cpu::simd {

HWY_EXPORT(find_packing);

Packing packing() { return HWY_DYNAMIC_DISPATCH(find_packing)(); }

}  // namespace kerata::backends::cpu::simd
#endif
