#include "backends/cpu/simd/direct.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <type_traits>

#include "backends/cpu/simd/packing.h"
#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/direct.cpp"
#include <hwy/foreach_target.h>
// Highway's other headers come after that one.
#include <hwy/highway.h>

#include "backends/cpu/simd/direct_block-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {
namespace {

constexpr int kMostVectors = HWY_REGISTERS / 8;
static_assert(kMostVectors * kLanes <= kWidestDirectPass);
// One row leaves registers for more sums, and needs them to keep the multipliers busy.
constexpr int kMostVectorsOfRow = std::min<int>(kWidestDirectPass / kLanes, 8);
constexpr bool kHasCheapMasks = HWY_MEM_OPS_MIGHT_FAULT == 0;
constexpr int64_t kLongestTable = 1024;

// It takes eight independent sums to keep the multipliers busy.
constexpr int rows_of_block(int vectors) { return vectors == 1 ? 8 : std::min(6, (HWY_REGISTERS - 1) / vectors - 1); }

template <class Tail, int kVectors, bool kContiguous>
HWY_NOINLINE void multiply_whole_blocks(DirectPass& pass, int64_t height) {
  constexpr int kRows = rows_of_block(kVectors);
  for (int64_t row = 0; row < height; row += kRows) {
    make_opaque(row);
    multiply_block<Tail, kRows, kVectors, kContiguous>(pass, row, kRows);
  }
}

template <class Tail, int kRows, int kVectors>
HWY_NOINLINE void multiply_last_block(DirectPass& pass, int64_t row, int64_t height) {
  multiply_block<Tail, kRows, kVectors>(pass, row, height);
}

template <class Tail, int kVectors>
HWY_INLINE void multiply_rows(DirectPass& pass) {
  constexpr bool kIsWhole = std::is_same_v<Tail, WholeTail>;
  constexpr int kRows = rows_of_block(kVectors);
  const int64_t height = pass.product->height;
  // Six rows and then two are slower than twice four.
  const int64_t rest = height % kRows + (kRows == 6 && height > 6 && height % 6 == 2 ? 6 : 0);
  if (height > rest) {
    const bool is_usual = pass.has_contiguous_rows && pass.rhs_stride == kVectors * kLanes;
    (is_usual ? multiply_whole_blocks<Tail, kVectors, kIsWhole>
              : multiply_whole_blocks<Tail, kVectors, false>)(pass, height - rest);
  }
  for (int64_t row = height - rest; row < height; row += 4) {
    if (row + 1 == height) return multiply_last_block<Tail, 1, kVectors>(pass, row, 1);
    multiply_last_block<Tail, 4, kVectors>(pass, row, std::min<int64_t>(height - row, 4));
  }
}

template <int kVectors = kMostVectorsOfRow>
HWY_INLINE void multiply_vectors(DirectPass& pass, int64_t vectors) {
  if constexpr (kVectors > 1) {
    if (vectors < kVectors) return multiply_vectors<kVectors - 1>(pass, vectors);
  }
  using Tail = std::conditional_t<!kHasCheapMasks && (kVectors > 1), OverlappingTail, MaskedTail>;
  if constexpr (kVectors > std::max(kMostVectors, 3)) {
    multiply_last_block<Tail, 1, kVectors>(pass, 0, 1);
  } else if (pass.column + kVectors * kLanes <= pass.product->width) {
    multiply_rows<WholeTail, kVectors>(pass);
  } else {
    multiply_rows<Tail, kVectors>(pass);
  }
}

// One vector alone is slow. So the last two passes share what is left, or one takes three vectors of fewer rows.
HWY_INLINE int64_t vectors_of_next_pass(int64_t columns_left, int64_t most = kMostVectors) {
  const int64_t left = (columns_left + kLanes - 1) / kLanes;
  return left <= std::max<int64_t>(most, 3) ? left : std::min((left + 1) / 2, most);
}

// Fetches are spread evenly, for a burst of them holds up the loads of the operands.
int64_t steps_between_fetches(const DirectProduct& product) {
  if (product.prefetches.empty()) return product.depth;
  const int64_t vectors = vectors_of_next_pass(product.width), rows = rows_of_block(static_cast<int>(vectors));
  const int64_t steps = product.height * ((product.width + kLanes - 1) / kLanes) * product.depth / (rows * vectors);
  return std::max<int64_t>(steps / std::ssize(product.prefetches) & -4, 4);
}

// The steps from `first` on of a product whose right operand, if packed, is `packed_depth` deep.
void multiply_passes(const DirectProduct& product, bool has_contiguous_rows, int64_t first, int64_t packed_depth) {
  const Prefetches& fetches = product.prefetches;
  DirectPass pass{&product, has_contiguous_rows, fetches.data(), fetches.data() + fetches.size(),
                  steps_between_fetches(product)};
  const bool packed = product.rhs_is_packed;
  const int64_t most = product.height == 1 && !packed ? kMostVectorsOfRow : kMostVectors;
  while (pass.column < product.width) {
    const int64_t vectors = vectors_of_next_pass(product.width - pass.column, most);
    pass.rhs_stride = packed ? vectors * kLanes : product.rhs_stride;
    pass.rhs = product.rhs + pass.column * (packed ? packed_depth : 1) + first * pass.rhs_stride;
    multiply_vectors(pass, vectors);
    pass.column += vectors * kLanes;
  }
}

constexpr auto kCounting = [] {
  std::array<std::int32_t, kLongestTable> table{};
  for (int i = 0; i < kLongestTable; ++i) table[i] = i;
  return table;
}();

void multiply_directly(const DirectProduct& given) {
  DirectProduct product = given;
  PrefetchList list;
  if (Upcoming* upcoming = given.upcoming; upcoming != nullptr && !upcoming->empty() && given.prefetches.empty()) {
    const int64_t steps = given.height / 6 * (given.width / (kMostVectors * kLanes)) * given.depth;
    const Upcoming::Stretch stretch = upcoming->take(std::max<int64_t>(steps, 1));
    list.add(reinterpret_cast<const float*>(stretch.next), stretch.step * stretch.turns / 4);
    product.prefetches = list.addresses();
  }
  if (given.depth_offsets != nullptr) return multiply_passes(product, false, 0, given.depth);

  const int64_t stride = given.lhs_depth_stride;
  int64_t at_once = kLongestTable;
  std::array<std::int32_t, kLongestTable> table;
  product.depth_offsets = kCounting.data();
  if (stride != 1) {
    if (std::abs(stride) > INT32_MAX / kLongestTable) at_once = INT32_MAX / std::abs(stride) + 1;
    constexpr auto kInts = kTag<std::int32_t>;
    for (int64_t k = 0; k < std::min(at_once, given.depth); k += kLanes) {
      hn::StoreU(hn::Mul(hn::LoadU(kInts, &kCounting[k]), hn::Set(kInts, static_cast<std::int32_t>(stride))), kInts,
                 &table[k]);
    }
    product.depth_offsets = table.data();
  }
  int64_t first = 0;
  do {
    product.depth = std::min(at_once, given.depth - first);
    product.lhs = given.lhs + first * stride;
    multiply_passes(product, stride == 1, first, given.depth);
    product.accumulate = true;
    product.prefetches = {};
  } while ((first += at_once) < given.depth);
}

void pack_columns(const float* rhs, int64_t stride, int64_t depth, int64_t width, float* panels) {
  const auto transpose = packing().transpose;
  for (int64_t column = 0, wide = 0; column < width; column += wide) {
    wide = vectors_of_next_pass(width - column) * kLanes;
    const int64_t count = std::min(wide, width - column);
    std::array<const float*, kWidestDirectPass> columns;
    for (int64_t i = 0; i < count; ++i) columns[i] = rhs + (column + i) * stride;
    transpose(columns.data(), count, depth, panels + column * depth, wide);
  }
}

// A few rows at a time, so that memory is read in order.
void pack_rows(const float* rhs, int64_t stride, int64_t depth, int64_t width, float* panels) {
  constexpr int64_t kAtOnce = 8, kPassWidth = kMostVectors * kLanes;
  for (int64_t first = 0; first < depth; first += kAtOnce) {
    const int64_t rows = std::min(kAtOnce, depth - first);
    for (int64_t column = 0, wide = 0; column < width; column += wide) {
      wide = vectors_of_next_pass(width - column) * kLanes;
      const float* source = rhs + first * stride + column;
      float* target = panels + column * depth + first * wide;
      if (rows == kAtOnce && wide == kPassWidth && column + wide <= width) {
        HWY_UNROLL(8)
        for (int64_t row = 0; row < kAtOnce; ++row, source += stride, target += kPassWidth) {
          HWY_UNROLL(4)
          for (int i = 0; i < kPassWidth; i += kLanes) hn::StoreU(hn::LoadU(kFloats, source + i), kFloats, target + i);
        }
        continue;
      }
      for (int64_t row = 0; row < rows; ++row, source += stride, target += wide) {
        for (int64_t i = 0; i < wide; i += kLanes)
          hn::StoreU(load_up_to(source + i, width - column - i), kFloats, target + i);
      }
    }
  }
}

void pack_panels(const float* rhs, int64_t stride, bool transposed, int64_t depth, int64_t width, float* panels) {
  (transposed ? pack_columns : pack_rows)(rhs, stride, depth, width, panels);
}

Direct find_direct() { return {kLanes, kMostVectors * kLanes, multiply_directly, pack_panels}; }

}  // namespace
}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerata::backends::cpu::simd {

HWY_EXPORT(find_direct);

Direct direct() { return HWY_DYNAMIC_DISPATCH(find_direct)(); }

}  // namespace kerata::backends::cpu::simd
#endif
