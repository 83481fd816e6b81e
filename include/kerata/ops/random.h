#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "kerata/variable.h"

/// Random numbers, which are pure functions of a seed and of each element's place. They have Keras's distributions, but
/// not its values. Every device draws the same bits, so results differ only as the arithmetic on them is rounded.
namespace kerata::random {

/// Gives another seed to each draw, also in a compiled function or a loop. Copies are the same generator.
/// A model's checkpoint does not hold its state, so a layer draws with `Call::seed`.
class SeedGenerator {
 public:
  /// `seed` is from 0 to 2^32 - 1, and by default `next_seed()`.
  explicit SeedGenerator(std::optional<std::int64_t> seed = {}, std::string name = "seed_generator");

  /// Two uint32: the seed, and the number of draws so far.
  const Variable& state() const { return state_; }
  /// The state, which then advances.
  Tensor next() const;

 private:
  Variable state_;
};

/// What decides a draw. One number or tensor always gives the same draw.
struct Seed {
  /// Takes `next_seed()`. A trace refuses that, since each call of it would repeat one draw.
  Seed() = default;
  /// From 0 to 2^32 - 1.
  Seed(std::int64_t number) : source(number) {}
  /// One or two uint32, such as `SeedGenerator::next` gives.
  Seed(const Tensor& words) : source(words) {}
  Seed(const SeedGenerator& generator) : source(generator) {}

  std::variant<std::monostate, std::int64_t, Tensor, SeedGenerator> source;
  std::optional<bool> is_per_row;  ///< Set by `per_row` and `shared`.
};

/// For a draw whose first axis runs over the rows of the batch: each replica draws its own rows of what a single one
/// would. A layer, a loss or a metric is right without this, but its replicas then all compute the whole batch. A step
/// of one's own, whose batch several replicas share, must mark each draw that is no scalar with this or with `shared`.
Seed per_row(Seed seed);
/// For a draw that is the same on all replicas, such as noise for a weight. So is an unmarked one.
Seed shared(Seed seed);

struct UniformOptions {
  Tensor minval = 0.0;
  Tensor maxval = 1.0;
  DType dtype = DType::Float32;
  Seed seed{};
};

/// From `minval` up to, but not including, `maxval`.
Tensor uniform(const Shape& shape, const UniformOptions& options = {});
/// The same for integers, with the range cut to that of `dtype`. An empty range gives `minval`.
Tensor randint(const Shape& shape, const Tensor& minval, const Tensor& maxval, DType dtype = DType::Int32,
               const Seed& seed = {});

struct NormalOptions {
  Tensor mean = 0.0;
  Tensor stddev = 1.0;
  DType dtype = DType::Float32;
  Seed seed{};
};

Tensor normal(const Shape& shape, const NormalOptions& options = {});
/// The part of that distribution within two `stddev` of the mean.
Tensor truncated_normal(const Shape& shape, const NormalOptions& options = {});

/// With scale 1. The parameters of these three are broadcast to `shape`, and one that is out of range gives NaN.
Tensor gamma(const Shape& shape, const Tensor& alpha, DType dtype = DType::Float32, const Seed& seed = {});
Tensor beta(const Shape& shape, const Tensor& alpha, const Tensor& beta, DType dtype = DType::Float32,
            const Seed& seed = {});
/// The number of successes in `counts` trials.
Tensor binomial(const Shape& shape, const Tensor& counts, const Tensor& probabilities, DType dtype = DType::Float32,
                const Seed& seed = {});

/// `num_samples` classes for each row of `logits`, which is (batch, classes).
Tensor categorical(const Tensor& logits, std::int64_t num_samples, DType dtype = DType::Int32, const Seed& seed = {});
/// Puts each line along `axis` in an order of its own, as Keras on JAX does. So it does not keep rows together, which
/// `take(x, shuffle(arange(rows)))` does.
Tensor shuffle(const Tensor& x, int axis = 0, const Seed& seed = {});
/// Zeroes each element with the probability `rate`, and divides the rest by `1 - rate`. The mask has `noise_shape`, in
/// which `kAnySize` stands for the size of `inputs`, and is broadcast.
Tensor dropout(const Tensor& inputs, double rate, const std::optional<Shape>& noise_shape = {}, const Seed& seed = {});

}  // namespace kerata::random
