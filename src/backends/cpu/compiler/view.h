#pragma once

#include <optional>

#include "backends/cpu/runtime/step.h"
#include "graph/node.h"

namespace kerata::backends::cpu {

// Stands for an endless array whose elements are their own indices, which makes an iota a view.
inline constexpr Slot kIndices = -1;

// Where a value's elements are. Strides and the offset count elements.
struct View {
  Slot slot = 0;
  std::int64_t offset = 0;
  graph::Sizes sizes, strides;

  static View row_major(Slot slot, const graph::Sizes& sizes);

  // The same elements in the same order, on as few axes as will do, and at least one.
  View collapsed() const;
  bool is_contiguous() const;
};

// Broadcast, Reshape, Transpose, Reverse, Slice, and StopGradient.
bool is_view(const graph::Node& node);

// The value under any views that leave each element at its row-major position.
const graph::Value& without_reshapes(const graph::Value& value);

// A view node's view, from its operand's. There is none for a reshape that merges axes which memory keeps apart.
std::optional<View> apply_view(const graph::Node& node, const View& operand);

}  // namespace kerata::backends::cpu
