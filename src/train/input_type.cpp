#include "train/input_type.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/format.h"
#include "kerata/ops.h"

namespace kerata::train {
namespace {

// Rounds to the nearest float with so many bits after the point, ties to even. Below 2^min_exponent the steps stay
// even.
Tensor round_mantissa(const Tensor& x, int bits, int min_exponent) {
  Tensor power = full(x.shape(), std::ldexp(1.0, min_exponent));
  for (const int doublings : {64, 64, 64, 32, 16, 8, 4, 2, 1}) {
    const Tensor higher = power * std::ldexp(1.0, doublings);
    power = where(abs(x) >= higher, higher, power);
  }
  const Tensor step = power * std::ldexp(1.0, -bits), steps = x / step, up = floor(steps + 0.5);
  const Tensor nearest = where(up - steps == 0.5, 2 * floor(up / 2), up);
  return x + stop_gradient(nearest * step - x);
}

Tensor wrap_around(const Tensor& x, int lowest, int count) { return ((x - lowest) & (count - 1)) + lowest; }

struct InputType {
  std::string_view name;
  DType dtype;
  Tensor (*narrow)(const Tensor&) = nullptr;
};

// 64-bit types are computed in 32 bits, as on JAX.
constexpr std::array<InputType, 11> kInputTypes{{
    {"float32", DType::Float32},
    {"float64", DType::Float32},
    {"float16", DType::Float32, [](const Tensor& x) { return round_mantissa(x, 10, -14); }},
    {"bfloat16", DType::Float32, [](const Tensor& x) { return round_mantissa(x, 7, -118); }},
    {"int32", DType::Int32},
    {"int64", DType::Int32},
    {"int16", DType::Int32, [](const Tensor& x) { return wrap_around(x, -32768, 65536); }},
    {"uint16", DType::Int32, [](const Tensor& x) { return wrap_around(x, 0, 65536); }},
    {"int8", DType::Int32, [](const Tensor& x) { return wrap_around(x, -128, 256); }},
    {"uint8", DType::UInt8},
    {"bool", DType::Bool},
}};

// Takes the place of the layer behind an `Input`, to hold the type.
class TypedInputLayer : public LayerImpl {
 public:
  explicit TypedInputLayer(const InputType& type) : type(type) {}
  std::string class_name() const override { return "InputLayer"; }
  Tensors call(const Tensors& inputs, Call& /*call*/) const override { return inputs; }

  InputType type;
};

const InputType* type_of(const Connection& input) {
  const auto* layer = dynamic_cast<const TypedInputLayer*>(&input.layer.impl());
  return layer != nullptr ? &layer->type : nullptr;
}

}  // namespace

Symbol typed_input(const Shape& shape, const std::string& type, const std::string& name) {
  const auto* found = std::ranges::find(kInputTypes, type, &InputType::name);
  if (found == kInputTypes.end()) reject("an input of type {} is not supported", type);
  const Input plain(shape, {.dtype = found->dtype, .name = name});
  const auto input = std::make_shared<Connection>(plain.source());
  input->layer =
      Layer(std::make_shared<TypedInputLayer>(*found), LayerOptions{.input_shape = shape, .name = input->layer.name()});
  return {input, 0};
}

std::string input_type_name(const Connection& input) {
  const InputType* type = type_of(input);
  return std::string(type != nullptr ? type->name : to_string(input.output_dtypes.front()));
}

bool is_narrow_input(const Symbol& symbol) {
  const InputType* type = type_of(symbol.source());
  return type != nullptr && type->narrow != nullptr;
}

Tensor cast_to_input(const Tensor& x, const Symbol& input) {
  const Tensor converted = cast(x, input.dtype());
  return is_narrow_input(input) ? type_of(input.source())->narrow(converted) : converted;
}

}  // namespace kerata::train
