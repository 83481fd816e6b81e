#include <numeric>
#include "backends/onnx/item.h"

namespace kerata::backends::onnx {
namespace {

using graph::Op;

Ints as_ints(const Axes& axes) { return {axes.begin(), axes.end()}; }

// The repeated axes get a size of 1.
Item broadcast(const Step& step) {
  const Item& x = *step.operands[0];
  const auto& kept = step.get<Axes>();
  Ints added, sizes(step.node.shape.size(), 1);
  for (int axis = 0; axis < std::ssize(sizes); ++axis) {
    if (std::ranges::count(kept, axis) == 0) added.push_back(axis);
  }
  if (!x.constant.defined())
    return {step.node, step.builder.add("Unsqueeze", {step.partial(0), step.builder.ints(added)}), Layout::Last, true};
  for (int axis = 0; axis < x.rank(); ++axis) sizes[kept[axis]] = x.constant.shape()[axis];
  return {step.node, x.constant.reshape(Shape(sizes)), true};
}

// A runtime infers more from a constant shape, even one with a -1.
Item reshape(const Step& step) {
  Builder& b = step.builder;
  const Item& x = *step.operands[0];
  const std::vector<graph::Size>& shape = step.node.shape;
  Ints sizes = b.open_graph.type_of(step.node).shape.sizes();
  if (x.constant.defined() && !x.is_partial) return {step.node, x.constant.reshape(Shape(sizes))};
  const bool is_empty = std::ranges::count(sizes, 0) > 0,
             is_inferred = std::ranges::count(sizes, kAnySize) == 1 && !is_empty;
  const Attributes attributes = is_empty ? Attributes{{"allowzero", 1}} : Attributes();
  return {step.node, b.add("Reshape", {step.whole(0), is_inferred ? b.ints(sizes) : b.sizes(shape)}, attributes)};
}

Item transpose(const Step& step) {
  const Item& x = *step.operands[0];
  const Ints order = as_ints(step.get<Axes>());
  if (x.constant.defined()) return {step.node, transposed(x.constant, order), x.is_partial};
  // A channels-first layer's own transposes cancel those of the layouts.
  if (x.rank() > 2 && order == order_to(Layout::Last, x.rank()))
    return {step.node, step.partial(0), Layout::First, x.is_partial};
  if (x.layout == Layout::First && order == order_to(Layout::First, x.rank()))
    return {step.node, step.partial(0, Layout::First), Layout::Last, x.is_partial};
  return {step.node, step.builder.add("Transpose", {step.partial(0)}, {{"perm", order}}), Layout::Last, x.is_partial};
}

Item slice(const Step& step) {
  Builder& b = step.builder;
  const Item& x = *step.operands[0];
  const auto& fields = step.node.fields;
  std::vector<graph::Size> starts, limits, strides;
  Ints axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (step.node.shape[axis] == x.node->shape[axis]) continue;
    starts.push_back(fields[0][axis]);
    limits.push_back(fields[1][axis]);
    strides.push_back(fields[2][axis]);
    axes.push_back(axis_in(x.layout, axis, x.rank()));
  }
  return {step.node,
          b.add("Slice", {step.whole(0, x.layout), b.sizes(starts), b.sizes(limits), b.ints(axes), b.sizes(strides)}),
          x.layout};
}

Item pad(const Step& step) {
  const Layout layout = step.operands[0]->layout;
  if (std::ranges::max(step.get<graph::PadSpec>().interior) > 0) step.refuse("between elements");
  std::vector<graph::Size> pads = in_layout(step.node.fields[0], layout);
  for (const graph::Size high : in_layout(step.node.fields[1], layout)) pads.push_back(high);
  return {step.node, step.builder.add("Pad", {step.whole(0, layout), step.builder.sizes(pads)}), layout};
}

Item concatenate(const Step& step) {
  const Layout layout =
      std::ranges::count(step.operands, Layout::First, &Item::layout) > 0 ? Layout::First : Layout::Last;
  Names parts;
  for (Item* part : step.operands) parts.push_back(part->whole(step.builder, layout));
  return {step.node,
          step.builder.add("Concat", parts, {{"axis", axis_in(layout, step.get<int>(), step.operands[0]->rank())}}),
          layout};
}

Item iota(const Step& step) {
  Builder& b = step.builder;
  Ints shape(step.node.shape.size(), 1);
  shape[step.get<int>()] = -1;
  const Name range = b.add("Range", {b.integer(0), b.size_as_scalar(step.node.shape[step.get<int>()]), b.integer(1)});
  return {step.node, b.add("Reshape", {b.cast(range, type_code(step.node.dtype)), b.ints(shape)}), Layout::Last,
          shape.size() > 1};
}

}  // namespace

Item write_move(const Step& step) {
  Builder& b = step.builder;
  switch (step.node.op) {
    case Op::Iota: return iota(step);
    case Op::Broadcast: return broadcast(step);
    case Op::Reshape: return reshape(step);
    case Op::Transpose: return transpose(step);
    case Op::Slice: return slice(step);
    case Op::Pad: return pad(step);
    case Op::Concatenate: return concatenate(step);
    default: break;
  }
  const Ints axes = as_ints(step.get<Axes>());
  const Name back = b.ints(Ints(axes.size(), -1));
  return {step.node, b.add("Slice", {step.partial(0), back, b.ints(Ints(axes.size(), INT64_MIN)), b.ints(axes), back}),
          Layout::Last, step.operands[0]->is_partial};
}

}  // namespace kerata::backends::onnx
