#pragma once

#include "backends/cpu/runtime/step.h"
#include "backends/cpu/simd/direct.h"
#include "backends/cpu/simd/span.h"

namespace kerata::backends::cpu::crossentropy {

using simd::Span;

// A matrix in memory, or the transpose of one.
struct Factor {
  const float* at(std::int64_t row, std::int64_t column) const {
    return transposed ? data + column * stride + row : data + row * stride + column;
  }
  Factor transpose() const { return {data, columns, rows, stride, !transposed}; }
  void prefetch(Span own_rows, Span own_columns, simd::PrefetchList& list) const {
    if (own_rows.empty() || own_columns.empty()) return;
    list.add_rows(at(own_rows.begin, own_columns.begin), (transposed ? own_columns : own_rows).size(),
                  (transposed ? own_rows : own_columns).size(), stride);
  }

  const float* data = nullptr;
  std::int64_t rows = 0, columns = 0, stride = 0;
  bool transposed = false;
};

// One worker's product, a strip of rows at a time, so that the caller can work on each while it is in cache.
struct StripProduct {
  static constexpr std::int64_t kStripRows = 48, kMostSide = 272, kPanelBytes = kMostSide * kMostSide * 4;

  // Calls `before(rows)` before a strip of `lhs` is first read, and `after(rows)` once that of `out` is complete.
  template <class Before, class After>
  void run(const simd::Direct& direct, float* panels, const Before& before, const After& after) const {
    const std::int64_t width = even_piece(rhs.columns, kMostSide, 16), depth = even_piece(rhs.rows, kMostSide, 4);
    const Span all_rows{0, lhs.rows}, all_columns{0, rhs.columns}, all_depths{0, rhs.rows};
    const Factor sums{out, lhs.rows, rhs.columns, out_stride};
    simd::PrefetchList list;
    for (Span columns{0, width}; !columns.empty(); columns = all_columns.part(columns.end, width)) {
      for (Span depths{0, depth}; !depths.empty(); depths = all_depths.part(depths.end, depth)) {
        const bool is_first = columns.begin == 0 && depths.begin == 0;
        const bool is_last = columns.end == rhs.columns && depths.end == rhs.rows;
        direct.pack(rhs.at(depths.begin, columns.begin), rhs.stride, rhs.transposed, depths.size(), columns.size(),
                    panels);
        for (Span rows = all_rows.part(0, kStripRows), next; !rows.empty(); rows = next) {
          next = all_rows.part(rows.end, kStripRows);
          if (is_first) before(rows);
          list.clear();
          lhs.prefetch(next, depths, list);
          sums.prefetch(next, columns, list);
          if (is_last) prefetch_share(rows, list);
          direct.multiply({.height = rows.size(),
                           .depth = depths.size(),
                           .width = columns.size(),
                           .lhs = lhs.at(rows.begin, depths.begin),
                           .rhs = panels,
                           .out = out + rows.begin * out_stride + columns.begin,
                           .out_stride = out_stride,
                           .accumulate = accumulate || depths.begin > 0,
                           .lhs_row_stride = lhs.transposed ? 1 : lhs.stride,
                           .lhs_depth_stride = lhs.transposed ? lhs.stride : 1,
                           .rhs_is_packed = true,
                           .prefetches = list.addresses()});
          if (is_last) after(rows);
        }
      }
    }
  }

  void prefetch_share(Span rows, simd::PrefetchList& list) const {
    const Factor stored = upcoming.transposed ? upcoming.transpose() : upcoming;
    const std::int64_t height = std::min(stored.rows, kMostSide);
    stored.prefetch({rows.begin * height / lhs.rows, rows.end * height / lhs.rows},
                    {0, std::min(stored.columns, kMostSide)}, list);
  }

  Factor lhs, rhs;
  float* out = nullptr;
  std::int64_t out_stride = 0;
  bool accumulate = false;
  Factor upcoming{};  // The right operand of the next product, if it is worth fetching.
};

}  // namespace kerata::backends::cpu::crossentropy
