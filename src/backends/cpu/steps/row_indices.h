#pragma once

#include "backends/cpu/compiler/lowering.h"

namespace kerata::backends::cpu {

// The rows that a gather reads or a scatter writes. Indices and rows are both counted through all batches.
struct RowIndices {
  RowIndices(StepBuilder& step, const graph::Node& node) : place(step.read(node.operands[1])) {
    const Shape &table = node.operands[0]->shape(), &indices = node.operands[1]->shape();
    batches = indices.slice(0, indices.rank() - 1).elements();
    count = indices[-1];
    rows = table[indices.rank() - 1];
    width = table.slice(indices.rank()).elements();
    row_bytes = width * static_cast<std::int64_t>(size_of(node.dtype()));
  }

  std::int64_t row(const Frame& frame, std::int64_t i) const {
    return i / count * rows + std::clamp<std::int64_t>(frame.at<std::int32_t>(place)[i], 0, rows - 1);
  }

  // Calls `use(i, row(frame, i))` from `begin` up to `end`, and divides only once.
  template <class Use>
  void for_each(const Frame& frame, std::int64_t begin, std::int64_t end, Use use) const {
    if (begin == end) return;
    const std::int32_t* indices = frame.at<std::int32_t>(place);
    const std::int64_t last = rows - 1;
    for (std::int64_t i = begin, batch = begin / count; i < end; ++batch) {
      const std::int64_t first = batch * rows, stop = std::min(end, (batch + 1) * count);
      for (; i < stop; ++i) use(i, first + std::clamp<std::int64_t>(indices[i], 0, last));
    }
  }

  Place place;
  std::int64_t batches = 0, count = 0, rows = 0;  // The last two are those of one batch.
  std::int64_t width = 0, row_bytes = 0;
};

// Calls `visit` with `bytes`, as a constant if it is the size of an element, so that memcpy() becomes one move.
template <class Visit>
void visit_byte_count(std::int64_t bytes, const Visit& visit) {
  if (bytes == 1) return visit(std::integral_constant<std::int64_t, 1>());
  if (bytes == 2) return visit(std::integral_constant<std::int64_t, 2>());
  if (bytes == 4) return visit(std::integral_constant<std::int64_t, 4>());
  visit(bytes);
}

}  // namespace kerata::backends::cpu
