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

using std::int64_t, std::uint32_t;

constexpr auto kWords = kTag<uint32_t>;
template <class T>
constexpr hn::Rebind<T, hn::ScalableTag<uint32_t>> kNarrow;

// The integer that has the bits of a T of fewer than 32.
template <class T>
using Stored = std::conditional_t<is_integer(dtype_of<T>), T, hwy::UnsignedFromSize<sizeof(T)>>;

template <class T>
void widen_run(const std::byte* source, int64_t stride, int64_t count, uint32_t* out) {
  constexpr bool kIsMask = std::is_same_v<T, bool>;
  constexpr auto d = kTag<std::int32_t>;
  const auto* in = reinterpret_cast<const Stored<T>*>(source);
  int64_t i = 0;
  for (; stride == 1 && i + kLanes <= count; i += kLanes) {
    const auto words = hn::PromoteTo(d, hn::LoadU(kNarrow<Stored<T>>, in + i));
    hn::StoreU(hn::BitCast(kWords, kIsMask ? hn::Neg(words) : words), kWords, out + i);
  }
  for (; i < count; ++i) out[i] = static_cast<uint32_t>(kIsMask ? -in[i * stride] : in[i * stride]);
}

template <class T>
void narrow_run(const uint32_t* words, int64_t count, std::byte* target) {
  using Bits = hwy::UnsignedFromSize<sizeof(T)>;
  constexpr uint32_t kKept = std::is_same_v<T, bool> ? 1 : ~0U;
  auto* out = reinterpret_cast<Bits*>(target);
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    const auto kept = hn::And(hn::LoadU(kWords, words + i), hn::Set(kWords, kKept));
    hn::StoreU(hn::TruncateTo(kNarrow<Bits>, kept), kNarrow<Bits>, out + i);
  }
  for (; i < count; ++i) out[i] = static_cast<Bits>(words[i] & kKept);
}

struct NarrowTransfers {
  void (*widen)(const std::byte* source, int64_t stride, int64_t count, uint32_t* out) = nullptr;
  void (*narrow)(const uint32_t* words, int64_t count, std::byte* target) = nullptr;
};

constexpr auto kNarrowTransfers = dtype_column([]<class T>(DTypeRow<T>) {
  if constexpr (sizeof(T) < 4) return NarrowTransfers{widen_run<T>, narrow_run<T>};
  return NarrowTransfers{};
});

HWY_INLINE void widen(DType dtype, const std::byte* source, int64_t offset, int64_t stride, int64_t count,
                      uint32_t* out) {
  kNarrowTransfers[static_cast<std::size_t>(dtype)].widen(source + offset * static_cast<int64_t>(size_of(dtype)),
                                                          stride, count, out);
}

HWY_INLINE uint32_t element(const Walk& walk, const std::byte* source, int64_t offset) {
  if (walk.indices) return static_cast<uint32_t>(offset);
  uint32_t word = 0;
  if (size_of(walk.dtype) == 4) {
    std::memcpy(&word, source + offset * 4, 4);
  } else {
    widen(walk.dtype, source, offset, 0, 1, &word);
  }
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
  if (walk.indices && stride == 1) {
    for (int64_t i = 0; i < count; i += kLanes) {
      hn::StoreU(hn::Iota(kWords, static_cast<uint32_t>(offset + i)), kWords, out + i);
    }
  } else if (walk.indices) {
    for (int64_t i = 0; i < count; ++i) out[i] = static_cast<uint32_t>(offset + i * stride);
  } else if (size_of(walk.dtype) < 4) {
    widen(walk.dtype, source, offset, stride, count, out);
  } else if (stride == 1) {
    const auto* words = reinterpret_cast<const uint32_t*>(source) + offset;
    for (int64_t i = 0; i < count; i += kLanes) hn::StoreU(load_up_to(words + i, count - i), kWords, out + i);
  } else {
    for (int64_t i = 0; i < count; ++i) std::memcpy(out + i, source + (offset + i * stride) * 4, 4);
  }
}

// Divides to find its place once for each matrix of the last two axes, and steps within it.
void gather(const Walk& walk, const std::byte* source, int64_t begin, int64_t count, std::byte* target) {
  const std::size_t rank = walk.sizes.size();
  const int64_t width = walk.sizes.back(), stride = walk.strides.back();
  auto* out = reinterpret_cast<uint32_t*>(target);
  if (rank == 1 && begin + count <= width)
    return gather_run(walk, source, walk.offset + begin * stride, stride, count, out);
  const int64_t height = rank > 1 ? walk.sizes[rank - 2] : count, row_stride = rank > 1 ? walk.strides[rank - 2] : 0;
  int64_t rows_before = begin / width, column = begin % width;
  while (count > 0) {
    int64_t row = rows_before % height, offset = walk.offset + row * row_stride;
    int64_t rest = rows_before / height;
    for (std::size_t axis = std::max<std::size_t>(rank, 2) - 2; axis-- > 0; rest /= walk.sizes[axis]) {
      offset += rest % walk.sizes[axis] * walk.strides[axis];
    }
    // Short rows of one repeated element, such as the largest of a few scores, are many.
    if (stride == 0 && column == 0 && width <= kLanes && !walk.indices && size_of(walk.dtype) == 4) {
      for (; row < height && count > 0; ++row, ++rows_before, offset += row_stride, out += width, count -= width)
        hn::StoreU(hn::Set(kWords, reinterpret_cast<const uint32_t*>(source)[offset]), kWords, out);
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
  kNarrowTransfers[static_cast<std::size_t>(dtype)].narrow(reinterpret_cast<const uint32_t*>(source), count, target);
}

void copy_rows(const std::byte* source, int64_t source_stride, int64_t rows, int64_t width, std::byte* target,
               int64_t target_stride) {
  const auto* in = reinterpret_cast<const uint32_t*>(source);
  auto* out = reinterpret_cast<uint32_t*>(target);
  for (int64_t row = 0; row < rows; ++row, in += source_stride, out += target_stride) {
    int64_t i = 0;
    for (; i + kGranule <= width; i += kGranule) {
      HWY_UNROLL(4)
      for (int v = 0; v < kGranule; v += kLanes) hn::StoreU(hn::LoadU(kWords, in + i + v), kWords, out + i + v);
    }
    for (; i < width; i += kLanes) store_up_to(load_up_to(in + i, width - i), out + i, width - i);
  }
}

const Transfers* find_transfers() {
  static constexpr Transfers kTransfers{splat, gather, narrow, copy_rows};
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
