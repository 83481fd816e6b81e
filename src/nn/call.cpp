#include "kerata/call.h"

#include "core/random.h"
#include "kerata/layer.h"
#include "kerata/ops.h"
#include "tensor/bodies.h"
#include "tensor/random_bits.h"

namespace kerata {
namespace {

Tensor next_random_bits(ForwardPass& pass, const Shape& shape, const RandomOptions& options) {
  const Tensor seed =
      options.seed ? full({}, static_cast<std::uint32_t>(scramble(*options.seed)), DType::UInt32) : pass.seed.value();
  const tensor::RandomKey key{seed, pass.step, pass.draws++, tensor::loop_iterations()};
  return tensor::random_bits(tensor::random_places(shape, options.per_row), key);
}

}  // namespace

bool Arguments::flag(std::string_view name) const {
  const Config* value = values.find(name);
  return value != nullptr && !value->is_null() && value->as_bool();
}

Tensor Call::uniform(const Shape& shape, const RandomOptions& options) {
  return tensor::uniform_from(next_random_bits(pass_, shape, options));
}

Tensor Call::normal(const Shape& shape, const RandomOptions& options) {
  const Tensor first = uniform(shape, options);
  return tensor::normal_from(first, uniform(shape, options));
}

Tensor Call::seed() { return next_random_bits(pass_, {2}, {.per_row = false}); }

Tensors Call::invoke(const Layer& layer, const Tensors& inputs, const Arguments& arguments) {
  return layer.forward(inputs, arguments, pass_, arguments.training.value_or(training_));
}

}  // namespace kerata
