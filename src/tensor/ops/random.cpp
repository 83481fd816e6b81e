#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "core/format.h"
#include "core/limits.h"
#include "kerata/ops.h"
#include "tensor/lowering.h"
#include "tensor/operation.h"
#include "tensor/ops/gathers.h"
#include "tensor/ops/random_draws.h"
#include "tensor/tensor_data.h"

namespace kerata::random {
namespace {

// The upper half of the 64-bit product of two uint32.
Tensor high_product(const Tensor& a, const Tensor& b) {
  const Tensor a_low = a & 0xffff, a_high = a >> 16, b_low = b & 0xffff, b_high = b >> 16;
  const Tensor middle = a_high * b_low + ((a_low * b_low) >> 16);
  return a_high * b_high + (middle >> 16) + ((a_low * b_high + (middle & 0xffff)) >> 16);
}

// From 0 to `last`, a uint32. A fraction of 64 bits is scaled, since one of 32 would favour some of a large range.
Tensor draw_up_to(Draws& draws, const Tensor& last) {
  const Tensor count = last + 1, upper = draws.bits(), lower = draws.bits();
  const Tensor middle = upper * count;
  const Tensor carry = cast(middle + high_product(lower, count) < middle, DType::UInt32);
  return where(count == 0, upper, high_product(upper, count) + carry);
}

Tensor scaled_draw(const Tensor& standard, const NormalOptions& options) {
  expect_float_draw(options.dtype);
  return cast(standard * options.stddev + options.mean, options.dtype);
}

}  // namespace

void list_options(auto& option, UniformOptions& options) {
  option("minval", options.minval);
  option("maxval", options.maxval);
  option("dtype", options.dtype);
  option("seed", options.seed);
}

void list_options(auto& option, NormalOptions& options) {
  option("mean", options.mean);
  option("stddev", options.stddev);
  option("dtype", options.dtype);
  option("seed", options.seed);
}

Tensor uniform(const Shape& shape, const UniformOptions& options) {
  KERATA_OPERATION("random", uniform, shape, options);
  expect_float_draw(options.dtype);
  return from_draws(shape, options.seed, [&](Draws& draws) {
    const Tensor low = broadcast_to(tensor::widen(options.minval, options.dtype), shape);
    const Tensor high = broadcast_to(tensor::widen(options.maxval, options.dtype), shape);
    const Tensor drawn = tensor::widen(draws.uniform() * (high - low) + low, options.dtype);
    // What is rounded up to the excluded end goes to the other, to which only half as much is rounded as to the rest.
    return cast(where(drawn >= high, low, drawn), options.dtype);
  });
}

Tensor randint(const Shape& shape, const Tensor& minval, const Tensor& maxval, DType dtype, const Seed& seed) {
  KERATA_OPERATION("random", randint, shape, minval, maxval, dtype, seed);
  if (!is_integer(dtype)) reject("dtype must be a type of integers, found {}", dtype);
  const DTypeLimits limits = limits_of(dtype);
  const auto saturated = [&](const Tensor& x) {
    const std::optional<double> number = x.data().number;  // It may be 2^32, which no type holds.
    return number ? full({}, std::clamp(*number, limits.lowest, limits.max), dtype) : saturate_cast(x, dtype);
  };
  const Tensor first = saturated(minval), end = saturated(maxval);
  const Tensor last = where(maxval > static_cast<std::int64_t>(limits.max), end, where(end > first, end - 1, first));
  const Tensor start = cast(first, DType::UInt32);
  return from_draws(shape, seed, [&](Draws& draws) {
    return cast(start + draw_up_to(draws, broadcast_to(cast(last, DType::UInt32) - start, shape)), dtype);
  });
}

Tensor normal(const Shape& shape, const NormalOptions& options) {
  KERATA_OPERATION("random", normal, shape, options);
  return from_draws(shape, options.seed, [&](Draws& draws) { return scaled_draw(draws.normal(), options); });
}

Tensor truncated_normal(const Shape& shape, const NormalOptions& options) {
  KERATA_OPERATION("random", truncated_normal, shape, options);
  using std::numbers::sqrt2;
  return from_draws(shape, options.seed, [&](Draws& draws) {
    const Tensor share = (2 * draws.open_uniform() - 1) * std::erf(2 / sqrt2);
    return scaled_draw(clip(sqrt2 * erfinv(share), -2, 2), options);
  });
}

// Each class owns a run of whole numbers, whose ends every backend adds up exactly, and a binary search finds the run.
Tensor categorical(const Tensor& logits, std::int64_t num_samples, DType dtype, const Seed& seed) {
  KERATA_OPERATION("random", categorical, logits, num_samples, dtype, seed);
  if (logits.rank() != 2 || logits.shape()[1] == 0) {
    reject("logits must be (batch, classes) with at least one class, found the shape {}", logits.shape());
  }
  if (num_samples < 0) reject("num_samples must not be negative, found {}", num_samples);
  const std::int64_t classes = logits.shape()[1];
  const Shape shape = logits.shape().with(1, num_samples);
  const Tensor scores = cast(stop_gradient(logits), DType::Float32), best = max(scores, 1, true);
  const Tensor weights = exp(where(scores == best, 0, scores - best));  // The best may be infinite.
  const Tensor ends = cumsum(cast(round(weights * (0x1p31 / sum(weights, 1, true))), DType::UInt32), 1);

  const Tensor drawn = high_product(Draws(shape, seed).bits(), slice(ends, 1, classes - 1, classes));
  Tensor found = zeros(shape, DType::Int32);
  for (auto step = std::bit_floor(static_cast<std::uint32_t>(classes - 1)); step > 0; step /= 2) {
    const Tensor next = found + step;
    found = where((next < classes) & (tensor::take_along_clamped(ends, next - 1, 1) <= drawn), next, found);
  }
  return cast(found, dtype);
}

// The bits of two places never tie, so all orders are equally likely.
Tensor shuffle(const Tensor& x, int axis, const Seed& seed) {
  KERATA_OPERATION("random", shuffle, x, axis, seed);
  return tensor::take_along_clamped(x, argsort(Draws(x.shape(), seed).bits(), axis), x.shape().resolve(axis));
}

Tensor dropout(const Tensor& inputs, double rate, const std::optional<Shape>& noise_shape, const Seed& seed) {
  KERATA_OPERATION("random", dropout, inputs, rate, noise_shape, seed);
  if (!(rate >= 0 && rate <= 1)) reject("rate must be from 0 to 1, found {}", rate);
  if (rate == 0) return inputs;
  if (rate == 1) return zeros_like(inputs);
  Shape shape = noise_shape.value_or(inputs.shape());
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == kAnySize) shape[axis] = inputs.shape()[axis];
  }
  return from_draws(shape, seed, [&](Draws& draws) {
    return where(broadcast_to(draws.uniform() >= rate, inputs.shape()), inputs * (1 / (1 - rate)), 0);
  });
}

}  // namespace kerata::random
