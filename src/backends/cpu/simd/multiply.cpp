#include "backends/cpu/simd/multiply.h"

#include <algorithm>

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/multiply.cpp"
#include <hwy/foreach_target.h>
// Highway's other headers come after that one.
#include <hwy/highway.h>

#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {
namespace {

using std::int64_t;

constexpr int64_t kPanelWidth = kPanelVectors * kLanes;
// The dense kernel's sums take three quarters of the registers.
constexpr int kDenseRows = 6, kDenseVectors = HWY_REGISTERS / 8;

class Prefetcher {
 public:
  Prefetcher(std::span<const float* const> addresses, int64_t turns)
      : next_(addresses.data()),
        end_(next_ + addresses.size()),
        per_turn_((std::ssize(addresses) + turns - 1) / turns) {}

  HWY_INLINE void take_turn() {
    for (const auto* stop = next_ + std::min(per_turn_, end_ - next_); next_ < stop; ++next_) {
      HWY_UNROLL(4)
      for (int i = 0; i < kPrefetchedFloats; i += 16) __builtin_prefetch(*next_ + i, 0, 2);
    }
  }

 private:
  Rows next_, end_;
  int64_t per_turn_;
};

template <int kRows, int kVectors>
HWY_NOINLINE void multiply_registers(Rows lhs, const float* panel, int64_t depth, float* out, bool accumulate) {
  const float* rows[kRows];
  Floats sums[kRows][kVectors];
  HWY_UNROLL(8)
  for (int r = 0; r < kRows; ++r) {
    rows[r] = lhs[r];
    __builtin_prefetch(out + r * kPanelWidth);
    HWY_UNROLL(8)
    for (int v = 0; v < kVectors; ++v) sums[r][v] = all(0);
  }
  HWY_UNROLL(2)
  for (int64_t k = 0; k < depth; ++k, panel += kPanelWidth) {
    Floats right[kVectors];
    HWY_UNROLL(8)
    for (int v = 0; v < kVectors; ++v) right[v] = hn::Load(kFloats, panel + v * kLanes);
    HWY_UNROLL(8)
    for (int r = 0; r < kRows; ++r) {
      const Floats left = all(rows[r][k]);
      HWY_UNROLL(8)
      for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(left, right[v], sums[r][v]);
    }
  }
  HWY_UNROLL(8)
  for (int r = 0; r < kRows; ++r) {
    HWY_UNROLL(8)
    for (int v = 0; v < kVectors; ++v) {
      float* target = out + r * kPanelWidth + v * kLanes;
      hn::Store(accumulate ? hn::Add(sums[r][v], hn::Load(kFloats, target)) : sums[r][v], kFloats, target);
    }
  }
}

template <int kRows>
HWY_INLINE void multiply_rows(Rows lhs, const PanelProduct& product, float* out, Prefetcher& prefetcher) {
  for (int64_t column = 0; column < product.width; column += kDenseVectors * kLanes) {
    prefetcher.take_turn();
    const int64_t left = product.width - column;
    const auto kernel = left <= kLanes       ? multiply_registers<kRows, 1>
                        : left <= 2 * kLanes ? multiply_registers<kRows, 2>
                                             : multiply_registers<kRows, kDenseVectors>;
    kernel(lhs, product.panel + column, product.depth, out + column, product.accumulate);
  }
}

void dense(Rows lhs, const PanelProduct& product) {
  const int64_t calls = product.height / kDenseRows * (product.width / (kDenseVectors * kLanes));
  Prefetcher prefetcher(product.upcoming, std::max<int64_t>(calls, 1));
  for (int64_t row = 0; row < product.height;) {
    // Fewer than four rows have too few sums to keep the multipliers busy, so eight are split evenly.
    const int64_t left = product.height - row;
    if (left <= 4 || left == 7 || left == 8) {
      multiply_rows<4>(lhs + row, product, product.sums + row * kPanelWidth, prefetcher);
      row += 4;
    } else {
      multiply_rows<kDenseRows>(lhs + row, product, product.sums + row * kPanelWidth, prefetcher);
      row += kDenseRows;
    }
  }
}

bool is_finite(const float* panel, int64_t depth) {
  Floats zeros[kPanelVectors];
  HWY_UNROLL(8)
  for (Floats& zero : zeros) zero = all(0);
  for (int64_t k = 0; k < depth; ++k, panel += kPanelWidth) {
    HWY_UNROLL(8)
    for (int v = 0; v < kPanelVectors; ++v) {
      zeros[v] = hn::MulAdd(all(0), hn::Load(kFloats, panel + v * kLanes), zeros[v]);
    }
  }
  HWY_UNROLL(8)
  for (int v = 1; v < kPanelVectors; ++v) zeros[0] = hn::Add(zeros[0], zeros[v]);
  return hn::AllFalse(kFloats, hn::IsNaN(zeros[0]));
}

// One row of sums stays in registers, and each value adds its row of the panel to it.
template <int kVectors>
HWY_NOINLINE void multiply_sparse(const SparseRows& lhs, const PanelProduct& product) {
  Prefetcher prefetcher(product.upcoming, product.height);
  const float* values = lhs.values;
  const std::uint32_t *offsets = lhs.offsets, *ends = lhs.ends + 1;
  const auto* panel = reinterpret_cast<const std::byte*>(product.panel);
  const bool accumulate = product.accumulate;
  float* out = product.sums;
  std::size_t i = 0;
  for (const std::uint32_t* last = ends + product.height; ends < last; ++ends, out += kPanelWidth) {
    prefetcher.take_turn();
    const std::size_t end = *ends;
    Floats sums[kVectors];
    if (!accumulate) {
      HWY_UNROLL(8)
      for (Floats& sum : sums) sum = all(0);
    } else if (i < end) {
      HWY_UNROLL(8)
      for (int v = 0; v < kVectors; ++v) sums[v] = hn::Load(kFloats, out + v * kLanes);
    } else {
      continue;
    }
    for (; i < end; ++i) {
      const Floats left = all(values[i]);
      const auto* right = reinterpret_cast<const float*>(panel + offsets[i]);
      HWY_UNROLL(8)
      for (int v = 0; v < kVectors; ++v) sums[v] = hn::MulAdd(left, hn::Load(kFloats, right + v * kLanes), sums[v]);
    }
    HWY_UNROLL(8)
    for (int v = 0; v < kVectors; ++v) hn::Store(sums[v], kFloats, out + v * kLanes);
  }
}

bool sparse(const SparseRows& lhs, const PanelProduct& product) {
  if (!is_finite(product.panel, product.depth)) return false;
  (2 * product.width <= kPanelWidth ? multiply_sparse<kPanelVectors / 2> : multiply_sparse<kPanelVectors>)(lhs,
                                                                                                           product);
  return true;
}

void masked(Rows lhs, const SparseRows& wanted, const PanelProduct& product) {
  constexpr int64_t kRowsAhead = 3;
  Prefetcher prefetcher(product.upcoming, product.height);
  const std::uint32_t* offsets = wanted.offsets;
  const auto* panel = reinterpret_cast<const std::byte*>(product.panel);
  const bool accumulate = product.accumulate;
  float* sums = product.sums;
  std::size_t i = 0;
  for (int64_t row = 0, height = product.height; row < height; ++row) {
    prefetcher.take_turn();
    const float *source = lhs[row], *coming = lhs[std::min(row + kRowsAhead, height - 1)];
    Floats left[kPanelVectors];
    HWY_UNROLL(8)
    for (int v = 0; v < kPanelVectors; ++v) {
      left[v] = hn::LoadU(kFloats, source + v * kLanes);
      if (v * kLanes % 16 == 0) __builtin_prefetch(coming + v * kLanes);
    }
    for (const std::size_t end = wanted.ends[row + 1]; i < end; ++i) {
      const auto* right = reinterpret_cast<const float*>(panel + offsets[i]);
      Floats even = accumulate ? hn::Load(kFloats, sums + i * kLanes) : all(0), odd = all(0);
      HWY_UNROLL(4)
      for (int v = 0; v < kPanelVectors; v += 2) {
        even = hn::MulAdd(left[v], hn::Load(kFloats, right + v * kLanes), even);
        odd = hn::MulAdd(left[v + 1], hn::Load(kFloats, right + (v + 1) * kLanes), odd);
      }
      hn::Store(hn::Add(even, odd), kFloats, sums + i * kLanes);
    }
  }
}

void scatter(const float* vectors, const SparseRows& wanted, int64_t height, int64_t first_column, float* sums,
             int64_t panel_stride) {
  std::size_t i = 0;
  for (int64_t row = 0; row < height; ++row, sums += kPanelWidth) {
    for (const std::size_t end = wanted.ends[row + 1]; i < end; ++i) {
      const std::size_t column = first_column + wanted.offsets[i] / (kPanelWidth * sizeof(float));
      sums[column / kPanelWidth * panel_stride + column % kPanelWidth] =
          hn::ReduceSum(kFloats, hn::Load(kFloats, vectors + i * kLanes));
    }
  }
}

Multiply find_multiply() { return {kPanelWidth, dense, sparse, masked, scatter}; }

}  // namespace
}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerata::backends::cpu::simd {

HWY_EXPORT(find_multiply);

Multiply multiply() { return HWY_DYNAMIC_DISPATCH(find_multiply)(); }

}  // namespace kerata::backends::cpu::simd
#endif
