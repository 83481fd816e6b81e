// The ops that move elements to places that are known when the graph is compiled.

#include <utility>

#include "core/axes.h"
#include "graph/definitions/rules.h"

namespace kerata::graph::definitions {
namespace {

Type in_shape(const Node& node, Shape shape) { return {node.operands[0]->dtype(), std::move(shape)}; }

}  // namespace

constexpr Definition kBroadcast{
    .name = "broadcast",
    .traits = kMoves | kView,
    .operands = 1,
    .fields = fields_of<Axes>,
    .type = [](const Node& node) -> Type {
      const Shape& from = operand_shape(node);
      const auto& axes = node.get<Axes>();
      expect_rank(node, from, axes.size());
      expect_ascending_axes(node, axes, node.shape());
      for (int axis = 0; axis < from.rank(); ++axis) {
        if (from[axis] != node.shape()[axes[axis]]) reject("cannot broadcast {} to {}", from, node.shape());
      }
      return in_shape(node, node.shape());
    },
    .gradient = [](const Value& y, const Value& g, std::size_t) -> Value {
      return reduce(g, Reduction::Sum, other_axes(y->shape(), y->get<Axes>()));
    },
    .is_independent_along = along_any_axis,
};

constexpr Definition kReshape{
    .name = "reshape",
    .traits = kMoves | kView,
    .operands = 1,
    .type = [](const Node& node) -> Type {
      const Shape& from = operand_shape(node);
      if (node.shape().elements() != from.elements()) reject("cannot reshape {} to {}", from, node.shape());
      return in_shape(node, node.shape());
    },
    .gradient = [](const Value& y, const Value& g, std::size_t) { return reshape(g, operand_shape(*y)); },
    .is_independent_along = along_any_axis,
};

constexpr Definition kTranspose{
    .name = "transpose",
    .traits = kMoves | kView,
    .operands = 1,
    .fields = fields_of<Axes>,
    .type = [](const Node& node) -> Type {
      const auto& order = node.get<Axes>();
      Shape shape = operand_shape(node);
      expect_rank(node, shape, order.size());
      Axes sorted = order;
      std::ranges::sort(sorted);
      expect_ascending_axes(node, sorted, shape);
      for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] = operand_shape(node)[order[axis]];
      return in_shape(node, shape);
    },
    .gradient = [](const Value& y, const Value& g, std::size_t) -> Value {
      const auto& order = y->get<Axes>();
      Axes inverse(order.size());
      for (int axis = 0; axis < std::ssize(order); ++axis) inverse[order[axis]] = axis;
      return transpose(g, inverse);
    },
    .is_independent_along = along_any_axis,
};

constexpr Definition kReverse{
    .name = "reverse",
    .traits = kMoves | kView,
    .operands = 1,
    .fields = fields_of<Axes>,
    .type = [](const Node& node) -> Type {
      expect_ascending_axes(node, node.get<Axes>(), operand_shape(node));
      return node.operands[0]->type;
    },
    .gradient = [](const Value& y, const Value& g, std::size_t) { return reverse(g, y->get<Axes>()); },
    .is_independent_along = [](const Node& node, int axis) { return std::ranges::count(node.get<Axes>(), axis) == 0; },
};

constexpr Definition kSlice{
    .name = "slice",
    .traits = kMoves | kView,
    .operands = 1,
    .fields = fields_of<SliceSpec>,
    .type = [](const Node& node) -> Type {
      const auto& spec = node.get<SliceSpec>();
      Shape shape = operand_shape(node);
      for (const Sizes* list : {&spec.start, &spec.limit, &spec.stride}) expect_rank(node, shape, list->size());
      for (int axis = 0; axis < shape.rank(); ++axis) {
        const std::int64_t start = spec.start[axis], limit = spec.limit[axis], stride = spec.stride[axis];
        if (start < 0 || start > limit || limit > shape[axis] || stride < 1) {
          reject("cannot slice {}:{}:{} from axis {} of {}", start, limit, stride, axis, operand_shape(node));
        }
        shape[axis] = limit == start ? 0 : (limit - start - 1) / stride + 1;
      }
      return in_shape(node, shape);
    },
    .gradient = [](const Value& y, const Value& g, std::size_t) -> Value {
      const auto& spec = y->get<SliceSpec>();
      PadSpec padding{spec.start, {}, {}};
      for (int axis = 0; axis < y->shape().rank(); ++axis) {
        const std::int64_t span = y->shape()[axis] == 0 ? 0 : (y->shape()[axis] - 1) * spec.stride[axis] + 1;
        padding.high.push_back(operand_shape(*y)[axis] - spec.start[axis] - span);
        padding.interior.push_back(spec.stride[axis] - 1);
      }
      return pad(g, padding);
    },
    .is_independent_along = along_any_axis,
};

constexpr Definition kPad{
    .name = "pad",
    .traits = kMoves,
    .operands = 1,
    .fields = fields_of<PadSpec>,
    .type = [](const Node& node) -> Type {
      const auto& [low, high, interior] = node.get<PadSpec>();
      Shape shape = operand_shape(node);
      for (const Sizes* list : {&low, &high, &interior}) expect_rank(node, shape, list->size());
      for (int axis = 0; axis < shape.rank(); ++axis) {
        if (std::min({low[axis], high[axis], interior[axis]}) < 0) reject("padding must not be negative");
        const std::int64_t between = Shape{std::max<std::int64_t>(shape[axis] - 1, 0), interior[axis]}.elements();
        shape[axis] += Shape{low[axis]}.elements() + Shape{high[axis]}.elements() + between;  // None overflows.
      }
      return in_shape(node, shape);
    },
    .gradient = [](const Value& y, const Value& g, std::size_t) -> Value {
      const auto& spec = y->get<PadSpec>();
      SliceSpec part{spec.low, {}, {}};
      for (int axis = 0; axis < y->shape().rank(); ++axis) {
        part.limit.push_back(y->shape()[axis] - spec.high[axis]);
        part.stride.push_back(spec.interior[axis] + 1);
      }
      return slice(g, part);
    },
    .is_independent_along = along_any_axis,
};

constexpr Definition kConcatenate{
    .name = "concatenate",
    .traits = kMoves,
    .operands = {1, Count::kAny},
    .fields = fields_of<int>,
    .type = [](const Node& node) -> Type {
      const Type& first = node.operands[0]->type;
      const int axis = node.get<int>();
      expect_ascending_axes(node, {axis}, first.shape);
      std::int64_t size = 0;
      for (const Value& part : node.operands) {
        if (part->dtype() != first.dtype || part->shape().rank() != first.shape.rank() ||
            part->shape().with(axis, 0) != first.shape.with(axis, 0)) {
          reject("cannot concatenate {} with {} along axis {}", first, part->type, axis);
        }
        size += part->shape()[axis];
      }
      return in_shape(node, first.shape.with(axis, size));
    },
    .gradients = [](const Value& y, const Values& g, const Wanted&) -> Values {
      const int axis = y->get<int>();
      Values parts = y->operands;
      std::int64_t limit = 0;
      for (Value& part : parts) {
        const std::int64_t start = std::exchange(limit, limit + part->shape()[axis]);
        part = slice_along(g[0], axis, start, limit);
      }
      return parts;
    },
    .is_independent_along = along_any_axis,
};

constexpr Definition kStopGradient{
    .name = "stop_gradient",
    .traits = kMoves | kView,
    .operands = 1,
    .type = [](const Node& node) { return node.operands[0]->type; },
    .is_independent_along = along_any_axis,
};

}  // namespace kerata::graph::definitions
