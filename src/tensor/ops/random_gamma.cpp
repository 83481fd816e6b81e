// The gamma distribution, and the two that are drawn through it.

#include <cmath>

#include "kerata/ops.h"
#include "tensor/composite.h"
#include "tensor/operation.h"
#include "tensor/ops/random_draws.h"

namespace kerata::random {
namespace {

// A round accepts more than 19 in 20, so that no draw will ever need all of these.
constexpr int kMostGammaRounds = 32;

// log(1 + t) less the first three terms of its series, which cancel its digits where t is small.
Tensor log1p_remainder(const Tensor& t) {
  const Tensor series = square(square(t)) * (-1.0 / 4 + t * (1.0 / 5 + t * (-1.0 / 6 + t / 7)));
  return where(abs(t) < 0.1, series, log1p(t) - t * (1 - t * (0.5 - t / 3)));
}

// Marsaglia and Tsang's rejection method, for an `alpha` of at least 1. One that is not finite comes back as it is.
Tensor gamma_by_rejection(Draws& draws, const Tensor& alpha) {
  const Tensor scale = alpha - 1.0 / 3, spread = rsqrt(scale) / 3;
  const auto try_again = [&](const Tensors& state) -> Tensors {
    const Tensor &drawn = state[0], &pending = state[1];
    Draws fresh = draws.for_iteration();
    const Tensor t = spread * fresh.normal();
    const Tensor accepted = (t > -1) & (log(fresh.open_uniform()) < scale * (3 * log1p_remainder(t)));
    return {where(pending & accepted, scale * square(1 + t) * (1 + t), drawn), pending & !accepted};
  };
  return while_loop([](const Tensors& state) { return any(state[1]); }, try_again, {alpha, isfinite(alpha)},
                    kMostGammaRounds)[0];
}

// log(alpha) - digamma(alpha), for an `alpha` of at least 1: four steps of the recurrence, then the asymptotic series.
Tensor log_minus_digamma(const Tensor& alpha) {
  const Tensor inverse = 1 / (alpha + 4);
  Tensor gap = inverse * (0.5 + inverse * (1.0 / 12 - square(inverse) / 120)) - log1p(4 / alpha);
  for (int step = 0; step < 4; ++step) gap = gap + 1 / (alpha + step);
  return gap;
}

// How a sample `x` moves with `alpha` while its quantile stays. That is an integral over s of the density at x exp(s),
// taken towards the side on which nothing cancels, by the double exponential rule.
Tensor gamma_sample_slope(const Tensor& alpha, const Tensor& x) {
  constexpr double kSpacing = 0.25;
  const Tensor t = iota({24}, 0, DType::Float32) * kSpacing - 2.5;
  const Tensor excess = expand_dims(log(x / alpha) + log_minus_digamma(alpha), -1);
  const Tensor sample = expand_dims(x, -1), below = expand_dims(alpha - x, -1);
  const Tensor distance = exp(t - exp(-t)) / (abs(below) + sqrt(sample));
  const Tensor s = where(excess < 0, -distance, distance);
  const Tensor integrand = (abs(excess) + distance) * exp(below * s - sample * (expm1(s) - s));
  return x * sum(integrand * distance * ((1 + exp(-t)) * kSpacing), -1);
}

// A sample is `base * exp(log_factor)`, which may be too small for a float.
struct GammaParts {
  Tensor base, log_factor;
};

// Below 1, a sample for alpha + 1 is multiplied by a uniform one to the power of 1 / alpha.
GammaParts gamma_parts(Draws& draws, const Shape& shape, const Tensor& parameter) {
  const Tensor given = broadcast_to(cast(parameter, DType::Float32), shape);
  const Tensor alpha = where(given >= 1, given, where(given >= 0, given + 1, NAN));
  const Tensors base = tensor::composite(
      {.name = "gamma_sample"}, {alpha, gamma_by_rejection(draws, stop_gradient(alpha))},
      [](const Tensors& operands) { return Tensors{operands[1]}; },
      [](const Tensors& operands, const Tensors& /*results*/, const Tensors& gradients) {
        return Tensors{gradients[0] * gamma_sample_slope(operands[0], operands[1]), Tensor()};
      });
  return {base[0], where(given < 1, log(draws.open_uniform()) / given, 0)};
}

// How many of `trials` uniform numbers are below `chance`. Their median has a beta distribution, and settles half.
Tensor count_by_halving(Draws& draws, const Tensor& trials, const Tensor& chance) {
  const auto halve = [&](const Tensors& state) -> Tensors {
    const Tensor &count = state[0], &left = state[1], &limit = state[2];
    Draws fresh = draws.for_iteration();
    const Tensor rank = ceil(left / 2);
    const Tensor lower = gamma_by_rejection(fresh, maximum(rank, 1));
    const Tensor median = 1 / (1 + gamma_by_rejection(fresh, left - rank + 1) / lower);
    const Tensor counts = median < limit;
    return {count + where(counts, rank, 0), where(counts, left - rank, maximum(rank - 1, 0)),
            where(counts, (limit - median) / (1 - median), limit / median)};
  };
  return while_loop([](const Tensors& state) { return any(state[1] > 0); }, halve,
                    {zeros_like(trials), trials, chance})[0];
}

}  // namespace

Tensor gamma(const Shape& shape, const Tensor& alpha, DType dtype, const Seed& seed) {
  KERATA_OPERATION("random", random::gamma, shape, alpha, dtype, seed);
  expect_float_draw(dtype);
  Draws draws(shape, seed);
  const GammaParts parts = gamma_parts(draws, shape, alpha);
  return cast(parts.base * exp(parts.log_factor), dtype);
}

Tensor beta(const Shape& shape, const Tensor& alpha, const Tensor& beta, DType dtype, const Seed& seed) {
  KERATA_OPERATION("random", random::beta, shape, alpha, beta, dtype, seed);
  expect_float_draw(dtype);
  Draws draws(shape, seed);
  const GammaParts a = gamma_parts(draws, shape, alpha), b = gamma_parts(draws, shape, beta);
  return cast(sigmoid(log(a.base / b.base) + (a.log_factor - b.log_factor)), dtype);
}

Tensor binomial(const Shape& shape, const Tensor& counts, const Tensor& probabilities, DType dtype, const Seed& seed) {
  KERATA_OPERATION("random", binomial, shape, counts, probabilities, dtype, seed);
  expect_float_draw(dtype);
  const auto for_each_element = [&](const Tensor& x) {
    return broadcast_to(stop_gradient(cast(x, DType::Float32)), shape);
  };
  const Tensor trials = floor(for_each_element(counts)), chance = for_each_element(probabilities);
  const Tensor is_valid = (trials >= 0) & (chance >= 0) & (chance <= 1), is_drawn = is_valid & isfinite(trials);
  Draws draws(shape, seed);
  // The rarer outcome is counted, since a float is finer near 0 than near 1.
  const Tensor rarer = count_by_halving(draws, where(is_drawn, trials, 0), minimum(chance, 1 - chance));
  return cast(where(is_valid, where(is_drawn & (chance <= 0.5), rarer, trials - rarer), NAN), dtype);
}

}  // namespace kerata::random
