#pragma once

#include <algorithm>
#include <array>
#include "backends/onnx/builder.h"

namespace kerata::backends::onnx {

// Where the channels of images are: last as in Kerata, or second as ONNX's windows want them. A value stays in the
// layout that it was made in for as long as it can, so a stack of convolutions is transposed only at its ends.
enum class Layout : std::uint8_t { Last, First };

// A value of the graph, in whichever forms have been asked for.
class Item {
 public:
  Item() = default;
  Item(const graph::OpenNode& node, Name name, Layout layout = Layout::Last, bool is_partial = false);
  // With as many axes as the node, of which some may be 1.
  Item(const graph::OpenNode& node, Array constant, bool is_partial = false);

  // It may have 1 on axes along which it is repeated, for an op that broadcasts.
  Name partial(Builder& builder, Layout wanted = Layout::Last);
  Name whole(Builder& builder, Layout wanted = Layout::Last);

  int rank() const { return static_cast<int>(node->shape.size()); }
  DType dtype() const { return node->dtype; }
  // The number that all its elements are, if it is known.
  std::optional<double> number() const;

  const graph::OpenNode* node = nullptr;
  Layout layout = Layout::Last;
  bool is_partial = false;
  bool is_checked = false;  // As an index, it is one that Kerata would refuse if it were out of range.
  Array constant;
  // For a convolution: adds it once more, with this bias.
  std::function<Name(const Name& bias)> with_bias;

 private:
  std::array<Name, 2> partial_, whole_;  // By layout.
};

// The order of a transpose from the other layout to this one.
Ints order_to(Layout layout, int rank);

// A list with an entry for each axis, in the order of a layout.
template <class List>
List in_layout(List list, Layout layout) {
  if (layout == Layout::First) std::rotate(list.begin() + 1, list.end() - 1, list.end());
  return list;
}

// Where an axis is in a layout.
std::int64_t axis_in(Layout layout, int axis, int rank);

Array transposed(const Array& array, const Ints& order);

// One node, on its way to ONNX.
struct Step {
  Name whole(std::size_t operand, Layout layout = Layout::Last) const {
    return operands[operand]->whole(builder, layout);
  }
  Name partial(std::size_t operand, Layout layout = Layout::Last) const {
    return operands[operand]->partial(builder, layout);
  }
  // At the example's sizes.
  Shape shape_of(std::size_t operand) const { return Shape(builder.examples(operands[operand]->node->shape)); }
  template <class Spec>
  const Spec& get() const {
    return std::get<Spec>(attributes);
  }
  [[noreturn]] void refuse(std::string_view which = "") const;

  Builder& builder;
  const graph::OpenNode& node;
  std::vector<Item*> operands;
  graph::Attributes attributes;  // At the example's sizes.
};

// Each is a file.
Item write_elementwise(const Step& step);
Item write_move(const Step& step);
Item write_indexing(const Step& step);
Item write_window_or_product(const Step& step);
Item write_reduction(const Step& step);
std::vector<Item> write_sort(const Step& step);
std::vector<Item> write_control(const Step& step);
// Empty if ONNX has no operator for it.
std::vector<Item> write_composite(const Step& step);

// The first `reports` results are left out. They tell which indices are checked.
std::vector<Item> write_body(Builder& builder, const graph::OpenBody& body, std::vector<Item> arguments,
                             std::size_t reports = 0);

// `select`, for any type.
Name choose(Builder& builder, const Name& condition, const Name& if_true, const Name& if_false, DType dtype);

}  // namespace kerata::backends::onnx
