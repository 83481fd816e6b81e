#include "kerata/call.h"

#include <numbers>

#include "core/random.h"
#include "kerata/layer.h"
#include "kerata/ops.h"
#include "tensor/batch_share.h"
#include "tensor/bodies.h"

namespace kerata {
namespace {

// A bijection of uint32 in which each input bit flips about half of the output bits (Chris Wellons's "lowbias32").
Tensor mix_bits(Tensor bits) {
  bits = (bits ^ right_shift(bits, 16)) * 0x7feb352dU;
  bits = (bits ^ right_shift(bits, 15)) * 0x846ca68bU;
  return bits ^ right_shift(bits, 16);
}

Tensor low_word(std::uint64_t bits) { return full({}, static_cast<std::uint32_t>(bits), DType::UInt32); }

}  // namespace

bool Arguments::flag(std::string_view name) const {
  const Config* value = values.find(name);
  return value != nullptr && !value->is_null() && value->as_bool();
}

Tensor Call::uniform(const Shape& shape, const RandomOptions& options) {
  const Tensor seed = options.seed ? low_word(scramble(*options.seed)) : pass_.seed.value();
  const std::uint64_t stream = hash_combine(0, pass_.draws++);
  // Two keys, so that two steps whose first keys are near each other do not draw shifted copies of one sequence.
  const auto key = [&](std::uint64_t salt) {
    Tensor bits = mix_bits(mix_bits(seed ^ low_word(salt)) + pass_.step);
    for (const Tensor& iteration : tensor::loop_iterations()) bits = mix_bits(bits + iteration);
    return bits;
  };

  Tensor place = arange(shape.elements(), DType::UInt32);
  if (options.per_row) place = place + cast(replica_id(), DType::UInt32) * low_word(shape.elements());
  place = reshape(place, shape);
  if (options.per_row) place = tensor::row_by_row(place, {});
  const Tensor bits = mix_bits(mix_bits(place + key(stream)) ^ key(stream >> 32));
  return cast(cast(right_shift(bits, 8), DType::Int32), DType::Float32) * 0x1p-24;
}

Tensor Call::normal(const Shape& shape, const RandomOptions& options) {
  const Tensor radius = sqrt(-2 * log(1 - uniform(shape, options)));
  return radius * cos(2 * std::numbers::pi * uniform(shape, options));
}

Tensors Call::invoke(const Layer& layer, const Tensors& inputs, const Arguments& arguments) {
  return layer.forward(inputs, arguments, pass_, arguments.training.value_or(training_));
}

}  // namespace kerata
