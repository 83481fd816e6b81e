#include "backends/cpu/compiler/row_layout.h"

#include "backends/cpu/compiler/view.h"
#include "core/axes.h"

namespace kerata::backends::cpu {

using graph::Op;

namespace {

// Whether `axes` come before all the others. One of size 1 may be anywhere.
bool come_first(const Shape& shape, const Axes& axes) {
  int past = 0;
  std::int64_t elements = 1;
  for (const int axis : axes) {
    if (shape[axis] != 1) past = axis + 1;
    elements *= shape[axis];
  }
  return shape.slice(0, past).elements() == elements;
}

}  // namespace

std::int64_t extent_of(const graph::Node& node) {
  return (node.op == Op::Reduce ? node.operands[0]->shape() : node.shape()).elements();
}

bool is_row_reduction(const graph::Node& node) {
  if (node.op != Op::Reduce || node.shape().elements() < 2 || extent_of(node) <= node.shape().elements()) return false;
  const Shape& terms = node.operands[0]->shape();
  return come_first(terms, other_axes(terms, node.get<graph::ReduceSpec>().axes));
}

bool is_column_sum(const graph::Node& node) {
  if (node.op != Op::Reduce || node.dtype() != DType::Float32) return false;
  const auto& [reduction, axes] = node.get<graph::ReduceSpec>();
  return reduction == graph::Reduction::Sum && come_first(node.operands[0]->shape(), axes);
}

bool stays_in_its_row(const graph::Value& value) {
  const graph::Value& source = without_reshapes(value);
  if (source->op != Op::Broadcast) return !is_view(*source);
  return come_first(source->shape(), source->get<Axes>()) && !is_view(*without_reshapes(source->operands[0]));
}

}  // namespace kerata::backends::cpu
