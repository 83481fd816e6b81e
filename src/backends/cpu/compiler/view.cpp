#include "backends/cpu/compiler/view.h"

namespace kerata::backends::cpu {

using graph::Op;

namespace {

std::optional<View> reshaped_view(const View& operand, const graph::Sizes& sizes) {
  const View flat = operand.collapsed();
  View view{flat.slot, flat.offset, sizes, graph::Sizes(sizes.size())};
  if (flat.sizes.front() == 0) return view;
  // Splits each collapsed axis, from the innermost, into new axes.
  std::size_t source = flat.sizes.size() - 1;
  std::int64_t used = 1;
  for (std::size_t axis = sizes.size(); axis-- > 0;) {
    if (used == flat.sizes[source] && source > 0) {
      --source;
      used = 1;
    }
    view.strides[axis] = flat.strides[source] * used;
    used *= sizes[axis];
    if (flat.sizes[source] % used != 0) return std::nullopt;
  }
  return view;
}

}  // namespace

View View::row_major(Slot slot, const graph::Sizes& sizes) {
  View view{slot, 0, sizes, graph::Sizes(sizes.size(), 1)};
  for (std::size_t axis = sizes.size(); axis-- > 1;) view.strides[axis - 1] = view.strides[axis] * sizes[axis];
  return view;
}

View View::collapsed() const {
  View flat{slot, offset};
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] == 0) return {slot, 0, {0}, {1}};
    if (sizes[axis] == 1) continue;
    if (!flat.sizes.empty() && flat.strides.back() == strides[axis] * sizes[axis]) {
      flat.sizes.back() *= sizes[axis];
      flat.strides.back() = strides[axis];
    } else {
      flat.sizes.push_back(sizes[axis]);
      flat.strides.push_back(strides[axis]);
    }
  }
  return flat.sizes.empty() ? View{slot, offset, {1}, {1}} : flat;
}

bool View::is_contiguous() const { return slot != kIndices && collapsed().strides == graph::Sizes{1}; }

bool is_view(const graph::Node& node) { return has_trait(node.op, graph::kView); }

const graph::Value& without_reshapes(const graph::Value& value) {
  const graph::Value* inner = &value;
  while (is_view(**inner) && (*inner)->op != Op::Transpose && (*inner)->op != Op::Reverse &&
         (*inner)->operands[0]->shape().elements() == value->shape().elements()) {
    inner = (*inner)->operands.data();
  }
  return *inner;
}

std::optional<View> apply_view(const graph::Node& node, const View& operand) {
  const graph::Sizes& sizes = node.shape().sizes();
  View view{operand.slot, operand.offset, sizes, graph::Sizes(sizes.size())};
  switch (node.op) {
    case Op::Broadcast:
      for (std::size_t i = 0; i < operand.sizes.size(); ++i) view.strides[node.get<Axes>()[i]] = operand.strides[i];
      return view;
    case Op::Transpose:
      for (std::size_t i = 0; i < sizes.size(); ++i) view.strides[i] = operand.strides[node.get<Axes>()[i]];
      return view;
    case Op::Reverse:
      view.strides = operand.strides;
      for (const int axis : node.get<Axes>()) {
        view.offset += (sizes[axis] - 1) * view.strides[axis];
        view.strides[axis] = -view.strides[axis];
      }
      return view;
    case Op::Slice:
      for (std::size_t i = 0; i < sizes.size(); ++i) {
        view.offset += node.get<graph::SliceSpec>().start[i] * operand.strides[i];
        view.strides[i] = node.get<graph::SliceSpec>().stride[i] * operand.strides[i];
      }
      return view;
    default: return reshaped_view(operand, sizes);
  }
}

}  // namespace kerata::backends::cpu
