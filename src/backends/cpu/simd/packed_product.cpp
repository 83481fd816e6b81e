#include "backends/cpu/simd/packed_product.h"

#include <algorithm>
#include <array>
#include <utility>

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/packed_product.cpp"
#include <hwy/foreach_target.h>
// Highway's other headers come after that one.
#include <hwy/highway.h>

#include "backends/cpu/simd/finish-inl.h"
#include "backends/cpu/simd/register_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {
namespace {

using std::int64_t;

constexpr int kMostVectors = HWY_REGISTERS / 8;
constexpr int64_t kLineFloats = 16;
constexpr auto kInts = kTag<std::int32_t>;

constexpr int most_rows(int vectors) { return vectors < kMostVectors ? 8 : 6; }

struct OnBytes {
  static HWY_INLINE Floats multiply_add(Floats a, Floats b, Floats sum) {
    constexpr auto kShorts = kTag<std::int16_t>;
    const auto pairs =
        hn::SatWidenMulPairwiseAdd(kShorts, hn::BitCast(kTag<std::uint8_t>, a), hn::BitCast(kTag<std::int8_t>, b));
    const auto quads = hn::WidenMulPairwiseAdd(kInts, pairs, hn::Set(kShorts, 1));
    auto total = hn::Add(hn::BitCast(kInts, sum), quads);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
    asm volatile("" : "+v"(total.raw));  // Or the compiler reorders the exact sums, and runs out of registers.
#endif
    return hn::BitCast(kFloats, total);
  }
};

#if HWY_TARGET == HWY_AVX3
// Highway would compile every kernel once more for this one instruction.
struct OnBytesByVnni {
  static HWY_INLINE Floats multiply_add(Floats a, Floats b, Floats sum) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
  }
};
#endif

// The lines that a tile fetches at every fourth step.
struct Fetch {
  const float* next;
  int64_t lines;
};

template <class Arithmetic, int kRows, int kVectors>
HWY_INLINE void finish_tile(const PackedProduct& product, int64_t row, const Floats (&sums)[kRows][kVectors],
                            const float* residual, int64_t last_lanes) {
  const Finisher finisher({residual, product.finish.low, product.finish.high}, product.out);
  const int64_t* offsets = product.out_offsets + row;
  const float *scale = product.scale, *bias = product.bias;
  HWY_UNROLL(8)
  for (int r = 0; r < kRows; ++r) {
    const int64_t at = offsets[r];
    HWY_UNROLL(4)
    for (int64_t v = 0; v < kVectors; ++v) {
      Floats sum = sums[r][v];
      if constexpr (!std::is_same_v<Arithmetic, OnFloats>) {
        sum = hn::MulAdd(hn::ConvertTo(kFloats, hn::BitCast(kInts, sum)), hn::LoadU(kFloats, scale + v * kLanes),
                         hn::LoadU(kFloats, bias + v * kLanes));
      }
      finisher.store(sum, at + v * kLanes, v + 1 < kVectors ? kLanes : last_lanes);
    }
  }
}

template <class Arithmetic, int kRows, int kVectors>
HWY_NOINLINE void multiply_tile(const PackedProduct& product, int64_t row, Fetch& fetch) {
  constexpr int64_t kWidth = int64_t{kVectors} * kLanes;
  float* const partials = product.partials + row * kWidth;
  const float* start = product.start != nullptr ? product.start : partials;
  const int64_t start_stride = product.start != nullptr ? 0 : kWidth;
  Floats sums[kRows][kVectors];
  HWY_UNROLL(8)
  for (int r = 0; r < kRows; ++r, start += start_stride) {
    HWY_UNROLL(4)
    for (int64_t v = 0; v < kVectors; ++v) sums[r][v] = hn::LoadU(kFloats, start + v * kLanes);
  }

  if (product.fetches_out && product.out != nullptr) {
    for (int64_t r = 0; r < kRows; ++r) {
      for (int64_t at = product.out_offsets[row + r], end = at + kWidth; at < end; at += kLineFloats) {
        __builtin_prefetch(product.out + at, 1);
        if (product.finish.residual != nullptr) __builtin_prefetch(product.finish.residual + at);
      }
    }
  }

  const float *panel = product.panel, *ahead = fetch.next;
  const int64_t fetched = fetch.lines * kLineFloats;
  for (int64_t segment = 0; segment < product.segments; ++segment) {
    const float* rows[kRows];
    HWY_UNROLL(8)
    for (int r = 0; r < kRows; ++r) rows[r] = product.rows[segment * product.height + row + r];
    int64_t k = product.first;
    const auto step = [&]<int kAhead>() HWY_ATTR __attribute__((always_inline)) {
      Floats right[kVectors];
      HWY_UNROLL(4)
      for (int64_t v = 0; v < kVectors; ++v) right[v] = hn::LoadU(kFloats, panel + kAhead * kWidth + v * kLanes);
      make_opaque(k);
      add_outer_product<Arithmetic, kAhead>(rows, k, right, sums);
    };
    for (const int64_t stop = k + (product.depth & -4); k < stop; k += 4, panel += 4 * kWidth) {
      for (const float* end = ahead + fetched; ahead < end; ahead += kLineFloats) __builtin_prefetch(ahead, 0, 2);
      step.template operator()<0>();
      step.template operator()<1>();
      step.template operator()<2>();
      step.template operator()<3>();
    }
    for (const int64_t stop = product.first + product.depth; k < stop; ++k, panel += kWidth)
      step.template operator()<0>();
  }
  fetch.next = ahead;

  if (product.out != nullptr) {
    const int64_t last_lanes = product.width - (kWidth - kLanes);
    // The usual case is compiled without the tests.
    if (product.finish.residual == nullptr && last_lanes == kLanes)
      return finish_tile<Arithmetic>(product, row, sums, nullptr, kLanes);
    return finish_tile<Arithmetic>(product, row, sums, product.finish.residual, last_lanes);
  }
  HWY_UNROLL(8)
  for (int64_t r = 0; r < kRows; ++r) {
    HWY_UNROLL(4)
    for (int64_t v = 0; v < kVectors; ++v) hn::StoreU(sums[r][v], kFloats, partials + r * kWidth + v * kLanes);
  }
}

using Tile = void (*)(const PackedProduct&, int64_t, Fetch&);

// By their rows, from 1.
template <class Arithmetic, int kVectors>
constexpr auto kTiles = []<int... kIndex>(std::integer_sequence<int, kIndex...>) {
  return std::array<Tile, sizeof...(kIndex)>{multiply_tile<Arithmetic, kIndex + 1, kVectors>...};
}(std::make_integer_sequence<int, most_rows(kVectors)>());

// The rows are shared evenly among the fewest tiles, since a tile of few rows leaves the multipliers idle.
template <class Arithmetic, int kVectors = kMostVectors>
void multiply_packed(const PackedProduct& product) {
  if constexpr (kVectors > 1) {
    if (product.width <= int64_t{kVectors - 1} * kLanes) return multiply_packed<Arithmetic, kVectors - 1>(product);
  }
  constexpr int64_t kRows = most_rows(kVectors);
  const int64_t tiles = (product.height + kRows - 1) / kRows, turns = tiles * product.segments * (product.depth / 4);
  Fetch fetch{product.panel + product.segments * product.depth * kVectors * kLanes, 0};
  const float* const end = fetch.next + product.words_ahead;
  if (turns > 0) fetch.lines = (product.words_ahead / kLineFloats + turns - 1) / turns;
  int64_t row = 0;
  for (int64_t left = tiles; left > 0; --left) {
    const int64_t rest = product.height - row, rows = left > 4 ? kRows : (rest + left - 1) / left;
    if (fetch.next >= end) fetch.lines = 0;
    kTiles<Arithmetic, kVectors>[rows - 1](product, row, fetch);
    row += rows;
  }
}

void quantize_rows(const float* rows, int64_t height, int64_t width, Quantizer quantizer, float* words) {
  if (width % 4 == 0) width *= std::exchange(height, 1);
  const Floats factor = all(quantizer.factor), zero = all(quantizer.zero);
  const hn::Rebind<std::uint8_t, decltype(kInts)> bytes;
  auto* target = reinterpret_cast<std::uint8_t*>(words);
  const int64_t padded = (width + 3) & -4;
  for (int64_t row = 0; row < height; ++row, rows += width, target += padded) {
    for (int64_t i = 0; i < width; i += kLanes) {
      const Floats scaled = hn::Min(hn::MulAdd(load_up_to(rows + i, width - i), factor, zero), all(255));
      const auto narrow = hn::DemoteTo(bytes, hn::NearestInt(scaled));
      if (HWY_LIKELY(padded - i >= kLanes)) {
        hn::StoreU(narrow, bytes, target + i);
      } else {
        hn::StoreN(narrow, bytes, target + i, padded - i);
      }
    }
  }
}

PackedProducts find_packed_products() {
  PackedProducts found{kLanes, int64_t{kMostVectors} * kLanes, multiply_packed<OnFloats>, multiply_packed<OnBytes>,
                       quantize_rows};
#if HWY_TARGET == HWY_AVX3
  if (__builtin_cpu_supports("avx512vnni") != 0) found.multiply_bytes = multiply_packed<OnBytesByVnni>;
#endif
  return found;
}

}  // namespace
}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerata::backends::cpu::simd {

HWY_EXPORT(find_packed_products);

PackedProducts packed_products() { return HWY_DYNAMIC_DISPATCH(find_packed_products)(); }

}  // namespace kerata::backends::cpu::simd
#endif
