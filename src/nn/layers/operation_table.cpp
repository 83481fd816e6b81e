#include "nn/layers/operation_table.h"

#include <algorithm>

#include "nn/layers/checks.h"

namespace kerata {
namespace {

template <class T>
T option_as(const OperationCall& call, std::string_view name, T fallback) {
  const Config value = call.option(name);
  if (!value.is_null()) with_context(name, [&] { from_config(value, fallback); });
  return fallback;
}

// The option "axis", for a tensor of this shape. Keras's default, all axes, would include the batch's.
Axes operation_axes(const OperationCall& call, const Shape& shape, int fallback = 0) {
  Axes axes = feature_axes(shape, option_as(call, "axis", Axes{fallback}));
  if (axes.empty()) reject("axis must name at least one axis, found none");
  return axes;
}

DType operation_dtype(const OperationCall& call) {
  if (call.option("dtype").is_null()) return call.operands[0].dtype();
  const auto name = option_as<std::string>(call, "dtype", "");
  expect_one_of("dtype", name, {"bool", "int32", "int64", "float32"});
  return name == "bool" ? DType::Bool : name == "float32" ? DType::Float32 : DType::Int32;
}

OperationRule unary_rule(Tensor (*function)(const Tensor&)) {
  return {1, {}, [=](const OperationCall& call) { return function(call.operands[0]); }};
}

OperationRule binary_rule(Tensor (*function)(const Tensor&, const Tensor&)) {
  return {2, {}, [=](const OperationCall& call) { return function(call.operands[0], call.operands[1]); }};
}

OperationRule reduction_rule(Tensor (*function)(const Tensor&, const AxisList&, bool)) {
  return {1, {"axis", "keepdims"}, [=](const OperationCall& call) {
            const Tensor& x = call.operands[0];
            return function(x, operation_axes(call, x.shape()), option_as(call, "keepdims", false));
          }};
}

OperationRule filled_rule(double value) {
  return {1, {"dtype"}, [=](const OperationCall& call) {
            return full(call.operands[0].shape(), value, operation_dtype(call));
          }};
}

Tensor truth(const Tensor& x) { return cast(x, DType::Bool); }

Tensor cast_operation(const OperationCall& call) { return cast(call.operands[0], operation_dtype(call)); }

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
  const auto bound = [&](std::int64_t place) {
    return std::clamp<std::int64_t>(place < 0 ? place + size : place, 0, size);
  };
  expect_size("a slice's step", part("step", 1));
  return slice(x, axis, bound(part("start", 0)), bound(part("stop", size)), part("step", 1));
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

Tensor softmax_operation(const OperationCall& call) {
  const Tensor& x = call.operands[0];
  return softmax(x, operation_axes(call, x.shape(), -1)[0] - x.rank());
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
      {"Negative", unary_rule(operator-)},
      {"Abs", unary_rule(abs)},
      {"Absolute", unary_rule(abs)},
      {"Exp", unary_rule(exp)},
      {"Log", unary_rule(log)},
      {"Sqrt", unary_rule(sqrt)},
      {"Square", unary_rule(square)},
      {"Tanh", unary_rule(tanh)},
      {"Sigmoid", unary_rule(sigmoid)},
      {"Relu", unary_rule(relu)},
      {"StopGradient", unary_rule(stop_gradient)},
      {"Softmax", {1, {"axis"}, softmax_operation}},
      {"Add", binary_rule(operator+)},
      {"Subtract", binary_rule(operator-)},
      {"Multiply", binary_rule(operator*)},
      {"Divide", binary_rule(operator/)},
      {"TrueDivide", binary_rule(operator/)},
      {"Power", binary_rule(power)},
      {"Maximum", binary_rule(maximum)},
      {"Minimum", binary_rule(minimum)},
      {"Matmul", binary_rule(matmul)},
      {"Equal", binary_rule(operator==)},
      {"NotEqual", binary_rule(operator!=)},
      {"Less", binary_rule(operator<)},
      {"LessEqual", binary_rule(operator<=)},
      {"Greater", binary_rule(operator>)},
      {"GreaterEqual", binary_rule(operator>=)},
      {"LogicalNot", unary_rule([](const Tensor& x) { return logical_not(truth(x)); })},
      {"LogicalAnd", binary_rule([](const Tensor& a, const Tensor& b) { return truth(a) & truth(b); })},
      {"LogicalOr", binary_rule([](const Tensor& a, const Tensor& b) { return truth(a) | truth(b); })},
      {"Where", {3, {}, where_operation}},
      {"Sum", reduction_rule(sum)},
      {"Mean", reduction_rule(mean)},
      {"Max", reduction_rule(max)},
      {"Min", reduction_rule(min)},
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
      {"Concatenate", {0, {"axis"}, concatenate_operation}},
      {"Stack", {0, {"axis"}, stack_operation}},
  };
  return rules;
}

}  // namespace kerata
