#include "backends/onnx/item.h"

namespace kerata::backends::onnx {
namespace {

Name clamped(Builder& b, const Name& indices, const Name& most) {
  return b.add("Max", {b.add("Min", {b.cast(indices, kInt64), most}), b.integer(0)});
}

// What Kerata refuses the runtime should refuse too, where clamping would hide it.
Name row_numbers(const Step& step, int batch_axes) {
  Builder& b = step.builder;
  const Name rows = b.size_as_scalar(step.operands[0]->node->shape[batch_axes]);
  if (!step.operands[1]->is_checked) return clamped(b, step.whole(1), b.add("Sub", {rows, b.integer(1)}));
  const Name given = b.cast(step.whole(1), kInt64);
  return b.add("Where", {b.add("Less", {given, b.integer(0)}), rows, given});  // ONNX would count from the end.
}

Name gather(const Step& step) {
  Builder& b = step.builder;
  const int batch_axes = step.operands[1]->rank() - 1;
  const Name rows = row_numbers(step, batch_axes);
  if (batch_axes == 0) return b.add("Gather", {step.whole(0), rows});
  return b.add("GatherND", {step.whole(0), b.add("Unsqueeze", {rows, b.ints({-1})})}, {{"batch_dims", batch_axes}});
}

Name scatter(const Step& step) {
  static const std::array<std::string, 5> kReductions{"add", "max", "min", "mul", "none"};
  Builder& b = step.builder;
  const int batch_axes = step.operands[1]->rank() - 1;
  Ints added;
  for (int axis = batch_axes + 1; axis < step.operands[0]->rank(); ++axis) added.push_back(axis);
  Name rows = row_numbers(step, batch_axes);
  if (!added.empty())
    rows = b.add("Expand", {b.add("Unsqueeze", {rows, b.ints(added)}), b.sizes(step.operands[2]->node->shape)});
  return b.add("ScatterElements", {step.whole(0), rows, step.whole(2)},
               {{"axis", batch_axes}, {"reduction", kReductions[static_cast<int>(step.get<graph::Combine>())]}});
}

// Where a part of this shape starts, from the operands after the first few.
Name starts_of(const Step& step, std::size_t first, const Name& part) {
  Builder& b = step.builder;
  Names starts;
  for (std::size_t i = first; i < step.operands.size(); ++i)
    starts.push_back(b.add("Unsqueeze", {step.whole(i), b.ints({0})}));
  return clamped(b, b.add("Concat", starts, {{"axis", 0}}),
                 b.add("Sub", {b.sizes(step.operands[0]->node->shape), part}));
}

Name dynamic_slice(const Step& step) {
  Builder& b = step.builder;
  const Name part = b.sizes(step.node.shape), starts = starts_of(step, 1, part);
  return b.add("Slice", {step.whole(0), starts, b.add("Add", {starts, part})});
}

Name dynamic_update_slice(const Step& step) {
  Builder& b = step.builder;
  const Name part = b.sizes(step.operands[1]->node->shape), starts = starts_of(step, 2, part);
  const Name after = b.add("Sub", {b.add("Sub", {b.sizes(step.node.shape), part}), starts});
  const Name pads = b.add("Concat", {starts, after}, {{"axis", 0}});
  const Name is_new = b.cast(b.add("Pad", {b.add("Expand", {b.scalar(1), part}), pads}), type_code(DType::Bool));
  return choose(b, is_new, b.add("Pad", {step.whole(1), pads}), step.whole(0), step.node.dtype);
}

}  // namespace

Item write_indexing(const Step& step) {
  switch (step.node.op) {
    case graph::Op::Gather: return {step.node, gather(step)};
    case graph::Op::Scatter: return {step.node, scatter(step)};
    case graph::Op::DynamicSlice: return {step.node, dynamic_slice(step)};
    default: return {step.node, dynamic_update_slice(step)};
  }
}

std::vector<Item> write_sort(const Step& step) {
  Builder& b = step.builder;
  const graph::OpenNode& x = *step.operands[0]->node;
  const Name keys = x.dtype == DType::UInt32 ? b.cast(step.whole(0), kInt64) : step.whole(0);
  const Names sorted = b.add_several("TopK", {keys, b.sizes({x.shape.back()})}, 2, {{"largest", 0}});
  return {{x, b.cast(sorted[0], type_code(x.dtype))}, {x, b.cast(sorted[1], type_code(DType::Int32))}};
}

Item write_reduction(const Step& step) {
  static const std::array<std::string, 4> kOps{"ReduceSum", "ReduceMax", "ReduceMin", "ReduceProd"};
  Builder& b = step.builder;
  const Item& x = *step.operands[0];
  const auto* spec = std::get_if<graph::ReduceSpec>(&step.attributes);
  // What is left is in the same order in either layout, unless it has both channels and one of the axes between.
  const bool keeps_order =
      spec != nullptr && (std::ranges::count(spec->axes, x.rank() - 1) > 0 ||
                          std::ranges::count_if(spec->axes, [](int axis) { return axis > 0; }) == x.rank() - 2);
  const Layout layout = keeps_order ? x.layout : Layout::Last;
  const bool widens = x.dtype() == DType::UInt32;
  Name found = widens ? b.cast(step.whole(0, layout), kInt64) : step.whole(0, layout);
  if (spec != nullptr) {
    Ints axes;
    for (const int axis : spec->axes) axes.push_back(axis_in(layout, axis, x.rank()));
    found = b.add(kOps[static_cast<int>(spec->reduction)], {found, b.ints(axes)}, {{"keepdims", 0}});
  } else {
    const auto& [reduction, axis, reverse] = step.get<graph::CumulateSpec>();
    if (reduction != graph::Reduction::Sum) step.refuse("by products");
    found = b.add("CumSum", {found, b.integer(axis)}, {{"reverse", reverse ? 1 : 0}});
  }
  return {step.node, widens ? b.cast(found, type_code(x.dtype())) : found};
}

}  // namespace kerata::backends::onnx
