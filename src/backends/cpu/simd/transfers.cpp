#include <algorithm>
#include <cstring>

#include "backends/cpu/simd/elementwise.h"
#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/transfers.cpp"
#include <hwy/foreach_target.h>
// Highway's other headers come after that one.
#include <hwy/highway.h>

#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {
namespace {

using std::int64_t, std::uint32_t, std::uint8_t;

constexpr auto kWords = kTag<uint32_t>;
constexpr hn::Rebind<uint8_t, decltype(kWords)> kBytes;

HWY_INLINE uint32_t element(const Walk& walk, const std::byte* source, int64_t offset) {
  if (walk.indices) return static_cast<uint32_t>(offset);
  if (walk.dtype == DType::Bool) return source[offset] == std::byte{0} ? 0 : ~0U;
  if (walk.dtype == DType::UInt8) return static_cast<uint32_t>(source[offset]);
  uint32_t word = 0;
  std::memcpy(&word, source + offset * 4, 4);
  return word;
}

HWY_INLINE void fill(uint32_t word, int64_t count, uint32_t* out) {
  for (int64_t i = 0; i < count; i += kLanes) hn::StoreU(hn::Set(kWords, word), kWords, out + i);
}

void splat(const Walk& walk, const std::byte* source, std::byte* target) {
  fill(element(walk, source, walk.offset), kGranule, reinterpret_cast<uint32_t*>(target));
}

// A stretch of the innermost axis.
HWY_INLINE void gather_run(const Walk& walk, const std::byte* source, int64_t offset, int64_t stride, int64_t count,
                           uint32_t* out) {
  if (stride == 0) return fill(element(walk, source, offset), count, out);
  int64_t i = 0;
  if (stride == 1 && walk.indices) {
    for (; i < count; i += kLanes) hn::StoreU(hn::Iota(kWords, static_cast<uint32_t>(offset + i)), kWords, out + i);
  } else if (stride == 1 && size_of(walk.dtype) == 4) {
    const auto* words = reinterpret_cast<const uint32_t*>(source) + offset;
    for (; i < count; i += kLanes) hn::StoreU(load_up_to(words + i, count - i), kWords, out + i);
  } else if (stride == 1) {
    const bool mask = walk.dtype == DType::Bool;
    for (; i + kLanes <= count; i += kLanes) {
      const auto words =
          hn::PromoteTo(kWords, hn::LoadU(kBytes, reinterpret_cast<const uint8_t*>(source) + offset + i));
      hn::StoreU(mask ? hn::Sub(hn::Zero(kWords), words) : words, kWords, out + i);
    }
  } else if (!walk.indices && size_of(walk.dtype) == 4) {
    for (; i < count; ++i) std::memcpy(out + i, source + (offset + i * stride) * 4, 4);
  }
  for (; i < count; ++i) out[i] = element(walk, source, offset + i * stride);
}

// Divides to find its place once for each matrix of the last two axes, and steps within it.
void gather(const Walk& walk, const std::byte* source, int64_t begin, int64_t count, std::byte* target) {
  const std::size_t rank = walk.sizes.size();
  const int64_t width = walk.sizes.back(), stride = walk.strides.back();
  const int64_t height = rank > 1 ? walk.sizes[rank - 2] : count, row_stride = rank > 1 ? walk.strides[rank - 2] : 0;
  auto* out = reinterpret_cast<uint32_t*>(target);
  int64_t rows_before = begin / width, column = begin % width;
  while (count > 0) {
    int64_t row = rows_before % height, offset = walk.offset + row * row_stride;
    int64_t rest = rows_before / height;
    for (std::size_t axis = std::max<std::size_t>(rank, 2) - 2; axis-- > 0; rest /= walk.sizes[axis]) {
      offset += rest % walk.sizes[axis] * walk.strides[axis];
    }
    for (; row < height && count > 0; ++row, ++rows_before, offset += row_stride, column = 0) {
      const int64_t run = std::min(width - column, count);
      gather_run(walk, source, offset + column * stride, stride, run, out);
      out += run;
      count -= run;
    }
  }
}

void narrow(const std::byte* source, DType dtype, int64_t count, std::byte* target) {
  const auto* words = reinterpret_cast<const uint32_t*>(source);
  auto* out = reinterpret_cast<uint8_t*>(target);
  const uint32_t bits = dtype == DType::Bool ? 1 : 255;
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    hn::StoreU(hn::U8FromU32(hn::And(hn::LoadU(kWords, words + i), hn::Set(kWords, bits))), kBytes, out + i);
  }
  for (; i < count; ++i) out[i] = static_cast<uint8_t>(words[i] & bits);
}

const Transfers* find_transfers() {
  static constexpr Transfers kTransfers{splat, gather, narrow};
  return &kTransfers;
}

}  // namespace
}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerata::backends::cpu::simd {

HWY_EXPORT(find_transfers);

const Transfers& transfers() { return *HWY_DYNAMIC_DISPATCH(find_transfers)(); }

}  // namespace kerata::backends::cpu::simd
#endif
