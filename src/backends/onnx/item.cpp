#include "backends/onnx/item.h"
#include <cstring>
#include <numeric>
#include "core/format.h"

namespace kerata::backends::onnx {

Item::Item(const graph::OpenNode& node, Name name, Layout layout, bool is_partial)
    : node(&node), layout(layout), is_partial(is_partial) {
  partial_[static_cast<int>(layout)] = std::move(name);
}

Item::Item(const graph::OpenNode& node, Array constant, bool is_partial)
    : node(&node), is_partial(is_partial), constant(std::move(constant)) {}

std::optional<double> Item::number() const {
  return constant.defined() && constant.size() == 1 ? std::optional(constant.item()) : std::nullopt;
}

Name Item::partial(Builder& builder, Layout wanted) {
  Name& name = partial_[static_cast<int>(wanted)];
  if (!name.empty()) return name;
  if (constant.defined())
    return name = builder.constant(wanted == Layout::Last ? constant : transposed(constant, order_to(wanted, rank())));
  return name = builder.add("Transpose", {partial_[static_cast<int>(layout)]}, {{"perm", order_to(wanted, rank())}});
}

Name Item::whole(Builder& builder, Layout wanted) {
  if (!is_partial) return partial(builder, wanted);
  Name& name = whole_[static_cast<int>(wanted)];
  if (name.empty())
    name = builder.add("Expand", {partial(builder, wanted), builder.sizes(in_layout(node->shape, wanted))});
  return name;
}

Ints order_to(Layout layout, int rank) {
  Ints order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + 1, layout == Layout::First ? order.end() - 1 : order.begin() + 2, order.end());
  return order;
}

std::int64_t axis_in(Layout layout, int axis, int rank) {
  return layout == Layout::Last ? axis : order_to(Layout::Last, rank)[axis];
}

Array transposed(const Array& array, const Ints& order) {
  Ints sizes, strides;
  for (const std::int64_t axis : order) {
    sizes.push_back(array.shape()[static_cast<int>(axis)]);
    strides.push_back(array.shape().slice(static_cast<int>(axis) + 1).elements());
  }
  Array result = Array::uninitialized(Shape(sizes), array.dtype());
  const std::size_t width = size_of(array.dtype());
  const std::span<std::byte> targets = result.mutable_bytes();
  const std::byte* const source = array.bytes().data();
  Ints index(order.size());
  std::int64_t at = 0;
  for (std::size_t done = 0; done < targets.size(); done += width) {
    std::memcpy(&targets[done], source + at * width, width);
    for (std::size_t axis = order.size(); axis-- > 0; index[axis] = 0) {
      at += strides[axis];
      if (++index[axis] < sizes[axis]) break;
      at -= strides[axis] * sizes[axis];
    }
  }
  return result;
}

void Step::refuse(std::string_view which) const {
  reject("ONNX has no counterpart of the op {}{}{}", to_string(node.op), which.empty() ? "" : " ", which);
}

}  // namespace kerata::backends::onnx
