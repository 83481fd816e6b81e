#include "tensor/ops/normalization.h"

#include "core/axes.h"
#include "core/format.h"
#include "kerata/ops.h"
#include "tensor/composite.h"
#include "tensor/lowering.h"
#include "tensor/operation.h"
#include "tensor/ops/softmax.h"

namespace kerata {
namespace {

// `shape`, with size 1 on all but `axes`.
Shape only_along(Shape shape, const Axes& axes) {
  for (const int axis : other_axes(shape, axes)) shape[axis] = 1;
  return shape;
}

// The gradient of an `operand` that was broadcast, from `terms` in the shape that it was broadcast to.
Tensor summed_like(const Tensor& terms, const Tensor& operand) {
  Axes axes;
  for (int axis = -terms.rank(); axis < 0; ++axis) {
    if (axis < -operand.rank() || operand.shape()[axis] != terms.shape()[axis]) axes.push_back(axis);
  }
  return reshape(sum(terms, axes), operand.shape());
}

Tensor floats_or(const Tensor& given, double neutral) {
  return cast(given.defined() ? given : neutral, DType::Float32);
}

void expect_broadcasts(const Tensor& weight, std::string_view name, const Tensor& x) {
  if (with_context(name, [&] { return tensor::broadcast_shapes(weight.shape(), x.shape()); }) == x.shape()) return;
  reject("{}: cannot broadcast {} to {}", name, weight.shape(), x.shape());
}

// `x` over its root mean square along some axes, and the factor that this amounts to.
struct UnitRows {
  UnitRows(const Tensor& x, const Axes& axes, const Tensor& epsilon) {
    // The result does not depend on this factor, which keeps the squares from overflowing.
    const Tensor shrink = 1.0 / maximum(max(abs(stop_gradient(x)), axes, true), 1.0);
    const Tensor small = x * shrink, stretch = rsqrt(mean(square(small), axes, true) + square(shrink) * epsilon);
    values = small * stretch;
    factor = shrink * stretch;
  }

  Tensor values, factor;
};

// The operands are x, the scale, epsilon and, if the mean is taken off, the offset.
Tensor normalized_rows(const char* name, const Tensors& operands, const Axes& axes) {
  const bool centers = operands.size() == 4;
  const auto centered = [&](const Tensor& x) { return centers ? x - mean(x, axes, true) : x; };
  const auto plain = [&](const Tensors& in) {
    const Tensor y = UnitRows(centered(in[0]), axes, in[2]).values * in[1];
    return Tensors{centers ? y + in[3] : y};
  };
  const auto gradient = [&](const Tensors& in, const Tensors& /*y*/, const Tensors& g) {
    const auto [values, factor] = UnitRows(centered(in[0]), axes, in[2]);
    const Tensor scaled = g[0] * in[1];
    Tensors found{(centered(scaled) - values * mean(scaled * values, axes, true)) * factor,
                  summed_like(g[0] * values, in[1]),
                  {}};
    if (centers) found.push_back(summed_like(g[0], in[3]));
    return found;
  };
  return tensor::composite({name, tensor::as_options(axes)}, operands, plain, gradient)[0];
}

}  // namespace

Tensor tensor::squared_deviations(const Tensor& x, const Tensor& mean) {
  const auto plain = [](const Tensors& in) { return Tensors{square(in[0] - in[1])}; };
  const auto gradient = [](const Tensors& in, const Tensors& /*y*/, const Tensors& g) {
    return Tensors{(in[0] - in[1]) * (g[0] * 2), {}};
  };
  return composite({"squared_deviations"}, {x, mean}, plain, gradient)[0];
}

Moments tensor::batch_moments(const Tensor& x, const Tensor& counted, int axis) {
  const Axes others = other_axes(x.shape(), {axis});
  const auto spread = [&](const Tensor& values) { return reshape(values, only_along(x.shape(), {axis})); };
  const auto count_of = [&](const Tensor& flags) {
    std::int64_t repeats = 1;
    for (const int other : others) repeats *= flags.shape()[other] == 1 ? x.shape()[other] : 1;
    return maximum(all_reduce(sum(cast(flags, DType::Float32), others)) * repeats, 1.0);
  };
  const auto plain = [&](const Tensors& in) {
    const Tensor count = count_of(in[1]);
    const auto average = [&](const Tensor& values) {
      return all_reduce(sum(where(in[1], values, 0.0), others)) / count;
    };
    const Tensor mean = average(in[0]);
    return Tensors{mean, average(squared_deviations(in[0], spread(mean)))};
  };
  const auto gradient = [&](const Tensors& in, const Tensors& out, const Tensors& g) {
    const Tensor count = count_of(in[1]);
    return Tensors{where(in[1], (in[0] - spread(out[0])) * spread(g[1] * 2 / count) + spread(g[0] / count), 0.0), {}};
  };
  const Tensors operands{cast(x, DType::Float32), counted};
  const Tensors found =
      num_replicas() > 1 ? plain(operands) : composite({"batch_moments", {axis}}, operands, plain, gradient);
  return {found[0], found[1]};
}

Moments moments(const Tensor& x, const AxisList& axes, bool keepdims, bool synchronized) {
  KERATA_OPERATION("nn.Moments", moments, x, axes, keepdims, synchronized);
  const auto average = [&](const Tensor& values, bool keep) {
    const Tensor own = mean(values, axes, keep);
    return synchronized ? all_reduce(own) / num_replicas() : own;
  };
  const DType dtype = tensor::float_dtype(x.dtype());
  const auto narrow = [&](const Tensor& moment) {
    constexpr double kLargestHalf = 65504;  // Keras keeps both narrow types within it.
    return dtype == DType::Float32 ? moment : cast(clip(moment, -kLargestHalf, kLargestHalf), dtype);
  };
  const Tensor wide = cast(x, DType::Float32);
  // Those of each feature over a batch have a kernel that takes one pass.
  if (const Axes kept = other_axes(x.shape(), axes.resolve(x.shape()));
      x.rank() > 1 && kept == Axes{x.rank() - 1} && x.shape().elements() > 0 && num_replicas() == 1) {
    const auto [center, variance] = tensor::batch_moments(wide, ones(only_along(x.shape(), {}), DType::Bool), kept[0]);
    const Shape shape = keepdims ? only_along(x.shape(), kept) : center.shape();
    return {narrow(reshape(center, shape)), narrow(reshape(variance, shape))};
  }
  const Tensor center = average(wide, true), variance = average(tensor::squared_deviations(wide, center), keepdims);
  return {narrow(reshape(center, variance.shape())), narrow(variance)};
}

Tensor normalize(const Tensor& x, const AxisList& axis, int order, std::optional<double> epsilon) {
  KERATA_OPERATION("nn.Normalize", normalize, x, axis, order, epsilon);
  if (order < 1) reject("order must be at least 1, found {}", order);
  const double least = epsilon.value_or(kKerasEpsilon);
  return tensor::in_float32(x.rank() == 0 ? expand_dims(x, 0) : x, [&](const Tensor& v) {
    if (order == 2) return v * rsqrt(maximum(sum(square(v), axis, true), least * least));
    return v / maximum(norm(v, order, axis, true), least);
  });
}

Tensor batch_normalization(const Tensor& x, const Tensor& mean, const Tensor& variance, int axis, const Tensor& offset,
                           const Tensor& scale, double epsilon) {
  KERATA_OPERATION("nn.BatchNorm", batch_normalization, x, mean, variance, axis, offset, scale, epsilon);
  const int place = x.shape().resolve(axis);
  const Shape features{x.shape()[place]};
  const auto vector = [&](const Tensor& given, std::string_view name) {
    if (given.shape() != features) reject("expected {} of shape {}, found {}", name, features, given.shape());
    return cast(given, DType::Float32);
  };
  const auto spread = [&](const Tensor& values) { return reshape(values, only_along(x.shape(), {place})); };
  const auto plain = [&](const Tensors& in) {
    return Tensors{(in[0] - spread(in[3])) * spread(rsqrt(in[4] + in[5]) * in[1]) + spread(in[2])};
  };
  // Two sums over the batch give the gradients of all four vectors.
  const auto gradient = [&](const Tensors& in, const Tensors& /*y*/, const Tensors& g) {
    const Axes others = other_axes(x.shape(), {place});
    const Tensor inverse = rsqrt(in[4] + in[5]), factor = inverse * in[1];
    const Tensor of_offset = sum(g[0], others), of_scale = sum(g[0] * (in[0] - spread(in[3])), others) * inverse;
    return Tensors{
        g[0] * spread(factor), of_scale, of_offset, -of_offset * factor, of_scale * factor * inverse * -0.5, {}};
  };
  const Tensors operands{cast(x, DType::Float32),
                         scale.defined() ? vector(scale, "a scale") : ones(features),
                         offset.defined() ? vector(offset, "an offset") : zeros(features),
                         vector(mean, "a mean"),
                         vector(variance, "a variance"),
                         epsilon};
  return cast(tensor::composite({"batch_normalization", {place}}, operands, plain, gradient)[0],
              tensor::float_dtype(tensor::result_type({x, mean, variance, offset, scale})));
}

Tensor layer_normalization(const Tensor& x, const Tensor& gamma, const Tensor& beta, const AxisList& axis,
                           std::optional<double> epsilon, bool rms_scaling) {
  KERATA_OPERATION("nn.LayerNorm", layer_normalization, x, gamma, beta, axis, epsilon, rms_scaling);
  const Axes axes = axis.resolve(x.shape());
  const auto along_axes = [&](const Tensor& given, std::string_view name, double neutral) {
    Tensor weight = floats_or(given, neutral);
    if (weight.rank() > 0 && weight.rank() != x.rank() && axes != Axes{x.rank() - 1}) {
      weight = with_context(name, [&] { return reshape(weight, only_along(x.shape(), axes)); });
    }
    expect_broadcasts(weight, name, x);
    return weight;
  };
  const Tensor wide = cast(x, DType::Float32), scale = along_axes(gamma, "gamma", 1);
  const double least = epsilon.value_or(kKerasEpsilon);
  return cast(rms_scaling
                  ? wide * rsqrt(moments(wide, axes, true).variance + least) * scale
                  : normalized_rows("layer_normalization", {wide, scale, least, along_axes(beta, "beta", 0)}, axes),
              x.dtype());
}

Tensor rms_normalization(const Tensor& x, const Tensor& scale, const AxisList& axis, std::optional<double> epsilon) {
  KERATA_OPERATION("nn.RMSNorm", rms_normalization, x, scale, axis, epsilon);
  const Tensor wide = cast(x.rank() == 0 ? expand_dims(x, 0) : x, DType::Float32), weight = floats_or(scale, 1);
  expect_broadcasts(weight, "scale", wide);
  const Tensors operands{wide, weight, epsilon.value_or(kKerasEpsilon)};
  return cast(normalized_rows("rms_normalization", operands, axis.resolve(wide.shape())), x.dtype());
}

}  // namespace kerata
