#include "kerata/call.h"

#include "core/format.h"
#include "core/random.h"
#include "kerata/key_value_cache.h"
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

void Call::add_loss(const Tensor& loss) {
  if (!loss.defined()) reject("add_loss: expected a tensor, found an undefined one");
  if (!tensor::loop_iterations().empty()) {
    reject("add_loss cannot be called inside a loop, such as a recurrent layer's; give the values out of it first");
  }
  pass_.penalties.push_back(sum(cast(loss, DType::Float32)));
}

void Call::add_mean_loss(const Tensor& values) {
  const std::int64_t rows = valid().shape()[0];
  if (!values.defined() || values.rank() == 0 || values.shape()[0] != rows) {
    reject("add_mean_loss: expected values with a row for each of the batch's {}, found {}", rows,
           values.defined() ? fmt::format("the shape {}", values.shape()) : "an undefined tensor");
  }
  const Tensor each_row = mean(reshape(cast(values, DType::Float32), {rows, -1}), 1);
  add_loss(sum(where(valid(), each_row, 0)) / all_reduce(sum(valid())));
}

Tensor Call::positions(std::int64_t steps) const {
  return cache() != nullptr ? cache()->position() + arange(steps) : arange(steps);
}

Tensors Call::invoke(const Layer& layer, const Tensors& inputs, const Arguments& arguments) {
  return layer.forward(inputs, arguments, pass_, arguments.training.value_or(training_));
}

}  // namespace kerata
