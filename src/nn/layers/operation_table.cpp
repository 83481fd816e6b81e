#include "nn/layers/operation_table.h"

#include <algorithm>
#include <ranges>

#include "nn/layers/checks.h"
#include "nn/layers/computations.h"
#include "nn/layers/numbers.h"
#include "nn/layers/promotion.h"

namespace kerata {
namespace {

template <class T>
T option_as(const OperationCall& call, std::string_view name, T fallback) {
  const Config value = call.option(name);
  if (!value.is_null()) with_context(name, [&] { from_config(value, fallback); });
  return fallback;
}

// The option "axis" of a reduction, which may include the batch's. None means all axes.
Axes reduced_axes(const OperationCall& call, const AxisList& fallback) {
  const Shape& shape = call.operands[0].shape();
  const Config* given = call.options.find("axis");
  if (given == nullptr) return fallback.resolve(shape);
  const Axes axes = (given->is_null() ? AxisList() : AxisList(option_as(call, "axis", Axes{}))).resolve(shape);
  if (std::ranges::adjacent_find(axes) != axes.end()) reject("axis names an axis twice: {}", given->dump());
  return axes;
}

// The option "axis" of an operation that moves elements, for a tensor of this shape. The batch's must stay as it is.
Axes operation_axes(const OperationCall& call, const Shape& shape) {
  Axes axes = feature_axes(shape, option_as(call, "axis", Axes{0}));
  if (axes.empty()) reject("axis must name at least one axis, found none");
  return axes;
}

DType operation_dtype(const OperationCall& call) {
  if (call.option("dtype").is_null()) return call.operands[0].dtype();
  return computed_dtype(option_as<std::string>(call, "dtype", ""));
}

// Gives the rule operands of one type, and its result that type too.
OperationRule in_common_type(OperationRule rule) {
  rule.compute = [compute = rule.compute, first = rule.has_condition ? 1 : 0](OperationCall call) {
    for (Tensor& x : call.operands | std::views::drop(first)) x = wrapped(x, call.dtype);
    return wrapped(compute(call), call.dtype);
  };
  return rule;
}

OperationRule unary_rule(Tensor (*function)(const Tensor&)) {
  return {1, {}, [=](const OperationCall& call) { return function(call.operands[0]); }};
}

OperationRule binary_rule(Tensor (*function)(const Tensor&, const Tensor&)) {
  return {2, {}, [=](const OperationCall& call) { return function(call.operands[0], call.operands[1]); }};
}

OperationRule comparison_rule(Tensor (*function)(const Tensor&, const Tensor&)) {
  return {2, {}, [=](const OperationCall& call) {
            const DType dtype = call.dtype == DType::UInt8 ? DType::Int32 : call.dtype;  // A number may be over 255.
            return function(cast(call.operands[0], dtype), cast(call.operands[1], dtype));
          }};
}

OperationRule softmax_rule(Tensor (*function)(const Tensor&, const AxisList&)) {
  return {1, {"axis"}, [=](const OperationCall& call) {
            return function(cast(call.operands[0], DType::Float32), reduced_axes(call, -1));
          }};
}

OperationRule reduction_rule(Tensor (*function)(const Tensor&, const AxisList&, bool)) {
  return {1, {"axis", "keepdims"}, [=](const OperationCall& call) {
            return function(call.operands[0], reduced_axes(call, AxisList()), option_as(call, "keepdims", false));
          }};
}

OperationRule filled_rule(double value) {
  return {1, {"dtype"}, [=](const OperationCall& call) {
            return full(call.operands[0].shape(), value, operation_dtype(call));
          }};
}

Tensor truth(const Tensor& x) { return cast(x, DType::Bool); }

Tensor cast_operation(const OperationCall& call) { return wrapped(call.operands[0], operation_dtype(call)); }

Tensor widening_sum(const Tensor& x, const AxisList& axes, bool keepdims) {
  return sum(x.dtype() == DType::UInt8 ? cast(x, DType::UInt32) : x, axes, keepdims);
}

Tensor typed_square(const Tensor& x) { return x.dtype() == DType::UInt8 ? wrapped(square(x), x.dtype()) : square(x); }

// Exact for integers, which floats are not. As in JAX, six bits of the exponent count: a larger one overflows.
Tensor typed_power(const Tensor& base, const Tensor& exponent) {
  if (base.dtype() == DType::Float32) return power(base, exponent);
  Tensor result = where((base == 0) & (exponent != 0), 0, 1), factor = base;
  for (int bit = 1; bit < 64; bit *= 2) {
    result = where((exponent & bit) != 0, result * factor, result);
    factor = square(factor);
  }
  return result;
}

Tensor typed_matmul(const Tensor& a, const Tensor& b) {
  Tensor product = matmul(a, b);  // Also checks the shapes.
  if (a.dtype() == DType::Float32) return product;
  const Tensor columns = b.rank() == 1 ? expand_dims(b, -1) : b;
  return reshape(sum(expand_dims(a, -1) * expand_dims(columns, -3), -2), product.shape());
}

Tensor expand_dims_operation(const OperationCall& call) {
  Tensor x = call.operands[0];
  const std::size_t added = option_as(call, "axis", Axes{0}).size();
  for (const int axis : operation_axes(call, Shape(std::vector<std::int64_t>(x.rank() + added, 1))))
    x = expand_dims(x, axis);
  return x;
}

Tensor squeeze_operation(const OperationCall& call) {
  Tensor x = call.operands[0];
  const Axes axes = operation_axes(call, x.shape());
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) x = squeeze(x, *axis);
  return x;
}

Tensor transpose_operation(const OperationCall& call) {
  const Tensor& x = call.operands[0];
  const Axes order = option_as(call, "axes", Axes{});
  if (order.empty() || x.shape().resolve(order[0]) != 0) reject("expected axes that leave the batch's first");
  return transpose(x, order);
}

Tensor reshape_operation(const OperationCall& call) {
  const Shape sizes(option_as(call, "newshape", std::vector<std::int64_t>{}));
  if (sizes.rank() == 0 || sizes[0] != -1)
    reject("expected a newshape that starts with -1 for the batch, found {}", sizes);
  return reshape(call.operands[0], sizes.with(0, call.operands[0].shape()[0]));
}

// A size that Keras did not know is the operand's own.
Tensor broadcast_operation(const OperationCall& call) {
  const Tensor& x = call.operands[0];
  Shape shape = option_as(call, "shape", Shape{});
  expect_rank(x.shape(), shape.rank());
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (axis == 0 || shape[axis] == kAnySize) shape[axis] = x.shape()[axis];
  }
  return broadcast_to(x, shape);
}

bool is_python_object(const Config& config, const char* class_name) {
  const Config* found = config.find("class_name");
  return found != nullptr && *found == Config(class_name);
}

Tensor python_slice(const Tensor& x, int axis, const Config& range) {
  const std::int64_t size = x.shape()[axis];
  const auto part = [&](const char* key, std::int64_t fallback) {
    return range.at(key).is_null() ? fallback : range.at(key).as_integer();
  };
  const std::int64_t step = std::clamp(part("step", 1), -size - 1, size + 1);
  if (step == 0) reject("a slice's step cannot be 0");
  // A slice that runs backwards is one that runs forwards over the reversed elements.
  const auto bound = [&](const char* key, std::int64_t fallback) {
    if (range.at(key).is_null()) return fallback;
    const std::int64_t given = part(key, 0), place = given < 0 ? given + size : given;
    return std::clamp<std::int64_t>(step > 0 ? place : size - 1 - std::max<std::int64_t>(place, -1), 0, size);
  };
  return slice(step > 0 ? x : flip(x, axis), axis, bound("start", 0), bound("stop", size), std::abs(step));
}

// `x[key]`, where the key is made of numbers, slices, None and an ellipsis.
Tensor get_item_operation(const OperationCall& call) {
  const auto key = option_as(call, "key", Config::List{});
  const Config whole = Config::Object{{"start", {}}, {"stop", {}}, {"step", {}}};
  Tensor x = call.operands[0];
  int axis = 0;
  for (auto item = key.begin(); item != key.end(); ++item) {
    if (is_python_object(*item, "__ellipsis__")) {
      axis = x.rank() -
             static_cast<int>(std::count_if(item + 1, key.end(), [](const Config& later) { return !later.is_null(); }));
    } else if (axis <= 0 && !(is_python_object(*item, "__slice__") && item->at("config") == whole)) {
      reject("expected an index that takes the whole batch, found {}", item->dump());
    } else if (item->is_null()) {
      x = expand_dims(x, axis++);
    } else if (item->is_integer()) {
      const std::int64_t size = x.shape()[axis], index = item->as_integer();
      if (index < -size || index >= size) reject("expected an index into {} elements, found {}", size, index);
      x = squeeze(slice(x, axis, (index + size) % size, (index + size) % size + 1), axis);
    } else if (is_python_object(*item, "__slice__")) {
      x = python_slice(x, axis++, item->at("config"));
    } else {
      reject("expected a number, a slice, None or an ellipsis as an index, found {}", item->dump());
    }
  }
  return x;
}

Tensor concatenate_operation(const OperationCall& call) {
  return concatenate(call.operands, operation_axes(call, call.operands[0].shape())[0]);
}

Tensor stack_operation(const OperationCall& call) {
  return stack(call.operands, operation_axes(call, call.operands[0].shape() + Shape{1})[0]);
}

Tensor where_operation(const OperationCall& call) {
  return where(truth(call.operands[0]), call.operands[1], call.operands[2]);
}

}  // namespace

Config OperationCall::option(std::string_view name) const {
  const Config* value = options.find(name);
  return value != nullptr ? *value : Config();
}

const std::map<std::string, OperationRule, std::less<>>& operation_rules() {
  static const std::map<std::string, OperationRule, std::less<>> rules{
      {"Negative", in_common_type(unary_rule(operator-))},
      {"Abs", in_common_type(unary_rule(abs))},
      {"Absolute", in_common_type(unary_rule(abs))},
      {"Exp", unary_rule(exp)},
      {"Log", unary_rule(log)},
      {"Sqrt", unary_rule(sqrt)},
      {"Square", unary_rule(typed_square)},
      {"Tanh", unary_rule(tanh)},
      {"Sigmoid", unary_rule(sigmoid)},
      {"Relu", in_common_type(unary_rule(relu))},
      {"StopGradient", unary_rule(stop_gradient)},
      {"Softmax", softmax_rule(softmax)},
      {"LogSoftmax", softmax_rule(log_softmax)},
      {"Add", in_common_type(binary_rule(operator+))},
      {"Subtract", in_common_type(binary_rule(operator-))},
      {"Multiply", in_common_type(binary_rule(operator*))},
      {"Divide", binary_rule(operator/)},
      {"TrueDivide", binary_rule(operator/)},
      {"Power", in_common_type(binary_rule(typed_power))},
      {"Maximum", in_common_type(binary_rule(maximum))},
      {"Minimum", in_common_type(binary_rule(minimum))},
      {"Matmul", in_common_type(binary_rule(typed_matmul))},
      {"Equal", comparison_rule(operator==)},
      {"NotEqual", comparison_rule(operator!=)},
      {"Less", comparison_rule(operator<)},
      {"LessEqual", comparison_rule(operator<=)},
      {"Greater", comparison_rule(operator>)},
      {"GreaterEqual", comparison_rule(operator>=)},
      {"LogicalNot", unary_rule([](const Tensor& x) { return logical_not(truth(x)); })},
      {"LogicalAnd", binary_rule([](const Tensor& a, const Tensor& b) { return truth(a) & truth(b); })},
      {"LogicalOr", binary_rule([](const Tensor& a, const Tensor& b) { return truth(a) | truth(b); })},
      {"Where", in_common_type({3, {}, where_operation, true})},
      {"Sum", reduction_rule(widening_sum)},
      {"Mean", reduction_rule(mean)},
      {"Max", in_common_type(
                  reduction_rule([](const Tensor& x, const AxisList& axes, bool keep) { return max(x, axes, keep); }))},
      {"Min", in_common_type(
                  reduction_rule([](const Tensor& x, const AxisList& axes, bool keep) { return min(x, axes, keep); }))},
      {"Any", reduction_rule(any)},
      {"All", reduction_rule(all)},
      {"OnesLike", filled_rule(1)},
      {"ZerosLike", filled_rule(0)},
      {"Cast", {1, {"dtype"}, cast_operation}},
      {"ConvertToTensor", {1, {"dtype"}, cast_operation}},
      {"ExpandDims", {1, {"axis"}, expand_dims_operation}},
      {"Squeeze", {1, {"axis"}, squeeze_operation}},
      {"Transpose", {1, {"axes"}, transpose_operation}},
      {"Reshape", {1, {"newshape"}, reshape_operation}},
      {"BroadcastTo", {1, {"shape"}, broadcast_operation}},
      {"GetItem", {1, {"key"}, get_item_operation}},
      {"Concatenate", in_common_type({0, {"axis"}, concatenate_operation})},
      {"Stack", in_common_type({0, {"axis"}, stack_operation})},
  };
  return rules;
}

}  // namespace kerata
