#include "tensor/ops/random_draws.h"

#include "core/format.h"
#include "core/random.h"
#include "kerata/ops.h"
#include "kerata/seed.h"
#include "tensor/bodies.h"
#include "tensor/eager.h"
#include "tensor/trace.h"

namespace kerata::random {
namespace {

// An array is data to a compiled program, so another seed compiles nothing.
Array seed_words(std::int64_t seed, std::uint32_t step = 0) {
  if (!std::in_range<std::uint32_t>(seed)) reject("a seed must be from 0 to 2^32 - 1, found {}", seed);
  return {{2}, std::vector{static_cast<std::uint32_t>(seed), step}};
}

struct SeedWords {
  Tensor operator()(std::monostate /*none*/) const {
    if (tensor::Trace::current() != nullptr) {
      reject("a random draw inside a trace needs a seed, or each call would repeat it; pass a random::SeedGenerator");
    }
    const std::uint32_t seed = next_seed();
    return seed_words(seed, next_seed());
  }
  Tensor operator()(std::int64_t number) const { return seed_words(number); }
  Tensor operator()(const SeedGenerator& generator) const { return generator.next(); }
  Tensor operator()(const Tensor& words) const {
    if (words.dtype() != DType::UInt32 || (words.rank() != 0 && words.shape() != Shape{2})) {
      reject("a seed must be uint32 of shape () or (2,), found {} of shape {}", words.dtype(), words.shape());
    }
    return words.rank() == 0 ? pad(reshape(words, {1}), {{0, 1}}) : words;
  }
};

// A shape does not tell whether its first axis runs over the rows, and either guess would be silently wrong for some.
void refuse_unmarked_draw(const Shape& shape) {
  const tensor::Trace* trace = tensor::Trace::current();
  if (trace == nullptr || trace->replicas == 1 || !trace->batch.valid.defined() || shape.rank() == 0) return;
  reject(
      "the step draws random numbers of shape {} on several replicas; pass random::per_row(seed) if the first axis "
      "runs over the rows of the batch, or random::shared(seed) if all replicas should draw the same",
      shape);
}

}  // namespace

SeedGenerator::SeedGenerator(std::optional<std::int64_t> seed, std::string name)
    : state_(seed_words(seed ? *seed : next_seed()), std::move(name)) {}

Tensor SeedGenerator::next() const {
  Tensor words = state_.value();
  state_.assign(words + iota({2}, 0, DType::UInt32));
  return words;
}

Seed per_row(Seed seed) {
  seed.is_per_row = true;
  return seed;
}

Seed shared(Seed seed) {
  seed.is_per_row = false;
  return seed;
}

Draws::Draws(const Shape& shape, const Seed& seed) {
  if (shape.elements() > UINT32_MAX) reject("a draw must have fewer than 2^32 elements, found the shape {}", shape);
  if (!seed.is_per_row.has_value()) refuse_unmarked_draw(shape);
  places_ = tensor::random_places(shape, seed.is_per_row.value_or(false) && shape.rank() > 0);
  const Tensors words = unstack(std::visit(SeedWords(), seed.source));
  key_ = {.seed = words[0], .step = words[1]};
}

Tensor Draws::bits() {
  Tensor drawn = tensor::random_bits(places_, key_);
  ++key_.draw;
  return drawn;
}

Tensor Draws::uniform() { return tensor::uniform_from(bits()); }

Tensor Draws::open_uniform() { return tensor::uniform_from(bits() | 0x100); }

Tensor Draws::normal() {
  const Tensor first = uniform();
  return tensor::normal_from(first, uniform());
}

Draws Draws::for_iteration() {
  Draws inner = *this;
  inner.key_.draw = hash_combine(key_.draw++, 1);
  inner.key_.iterations.push_back(tensor::loop_iterations().back());
  return inner;
}

Tensor from_draws(const Shape& shape, Seed seed, const std::function<Tensor(Draws&)>& make) {
  seed.source = std::visit(SeedWords(), seed.source);  // Before the trace, which would refuse a draw with no seed.
  return tensor::evaluate([&] {
    Draws draws(shape, seed);
    return Tensors{make(draws)};
  })[0];
}

void expect_float_draw(DType dtype) {
  if (!is_float(dtype)) reject("dtype must be a type of floats, found {}", dtype);
}

Config encode(tensor::Values& values, const Seed& seed) {
  const auto* number = std::get_if<std::int64_t>(&seed.source);
  if (number == nullptr || seed.is_per_row.has_value()) {
    reject("an operation on symbols takes only a number as its seed; draw inside a layer instead");
  }
  return encode(values, *number);
}

void decode(const tensor::Values& values, const Config& config, Seed& seed) {
  if (tensor::is_tensor(config)) {
    seed = tensor::decoded<Tensor>(values, config);
  } else if (!config.is_null()) {
    seed = tensor::decoded<std::int64_t>(values, config);
  }
}

}  // namespace kerata::random
