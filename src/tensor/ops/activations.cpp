#include <numbers>

#include "core/format.h"
#include "kerata/ops.h"
#include "tensor/lowering.h"
#include "tensor/operation.h"
#include "tensor/ops/formulas.h"

namespace kerata {
namespace {

// The branch that is not taken must stay finite, or its gradient would be 0 times infinity.
Tensor exponential_below_zero(const Tensor& x, double height, double width) {
  return tensor::in_float32(x, [&](const Tensor& v) {
    const Tensor positive = v > 0;
    return where(positive, v, height * expm1(where(positive, 0, v) / width));
  });
}

constexpr double kGeluScale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi, kGeluCubic = 0.044715;

Tensor normal_share_below(const Tensor& x) { return (erf(x * (1 / std::numbers::sqrt2)) + 1) * 0.5; }
Tensor tanh_of_cubic(const Tensor& x) { return tanh(kGeluScale * (x + kGeluCubic * x * x * x)); }

}  // namespace

// The graph gives this one maximum the gradient 0 at its tie.
Tensor relu(const Tensor& x) {
  KERATA_OPERATION("nn.Relu", relu, x);
  return tensor::apply_binary(graph::Op::Maximum, x, 0, tensor::result_type(x, 0));
}

Tensor relu6(const Tensor& x) {
  KERATA_OPERATION("nn.Relu6", relu6, x);
  return tensor::in_float32(x, [](const Tensor& v) {
    const Tensor y = relu(v);  // The gradient then reads `y` alone, in the form that the CPU has an instruction for.
    return where(y >= 6, 6, y);
  });
}

Tensor leaky_relu(const Tensor& x, double negative_slope) {
  KERATA_OPERATION("nn.LeakyRelu", leaky_relu, x, negative_slope);
  return tensor::in_float32(x, [&](const Tensor& v) { return where(v >= 0, v, v * negative_slope); });
}

Tensor elu(const Tensor& x, double alpha) {
  KERATA_OPERATION("nn.Elu", elu, x, alpha);
  return exponential_below_zero(x, alpha, 1);
}

Tensor celu(const Tensor& x, double alpha) {
  KERATA_OPERATION("nn.Celu", celu, x, alpha);
  return exponential_below_zero(x, alpha, alpha);
}

Tensor selu(const Tensor& x) {
  KERATA_OPERATION("nn.Selu", selu, x);
  constexpr double kAlpha = 1.6732632423543772, kScale = 1.0507009873554805;
  return tensor::in_float32(x, [&](const Tensor& v) { return kScale * elu(v, kAlpha); });
}

Tensor gelu(const Tensor& x, bool approximate) {
  KERATA_OPERATION("nn.Gelu", gelu, x, approximate);
  if (approximate) {
    const auto slope = [](const Tensor& v, const Tensor& /*y*/) {
      const Tensor t = tanh_of_cubic(v);
      return (t + 1) * (0.5 + v * (1 - t) * (v * v * (1.5 * kGeluCubic * kGeluScale) + 0.5 * kGeluScale));
    };
    return tensor::with_slope(
        "gelu_by_tanh", x, [](const Tensor& v) { return v * ((tanh_of_cubic(v) + 1) * 0.5); }, slope);
  }
  const auto slope = [](const Tensor& v, const Tensor& /*y*/) {
    return normal_share_below(v) + v * (0.5 * kGeluScale) * exp(v * v * -0.5);
  };
  return tensor::with_slope("gelu", x, [](const Tensor& v) { return v * normal_share_below(v); }, slope);
}

Tensor sigmoid(const Tensor& x) {
  KERATA_OPERATION("nn.Sigmoid", sigmoid, x);
  return tensor::apply_unary(graph::Op::Logistic, x, tensor::float_dtype(x.dtype())).with_logits(x, Link::Sigmoid);
}

Tensor log_sigmoid(const Tensor& x) {
  KERATA_OPERATION("nn.LogSigmoid", log_sigmoid, x);
  return tensor::in_float32(x, [](const Tensor& v) { return -softplus(-v); });
}

Tensor hard_sigmoid(const Tensor& x) {
  KERATA_OPERATION("nn.HardSigmoid", hard_sigmoid, x);
  return tensor::in_float32(x, [](const Tensor& v) { return relu6(v + 3) / 6; });
}

Tensor sparse_sigmoid(const Tensor& x) {
  KERATA_OPERATION("nn.SparseSigmoid", sparse_sigmoid, x);
  return tensor::in_float32(x, [](const Tensor& v) { return (minimum(maximum(v, -1), 1) + 1) * 0.5; });
}

Tensor silu(const Tensor& x) {
  KERATA_OPERATION("nn.Silu", silu, x);
  return tensor::in_float32(x, [](const Tensor& v) { return v * sigmoid(v); });
}

Tensor swish(const Tensor& x) {
  KERATA_OPERATION("nn.Silu", swish, x);
  return silu(x);
}

Tensor hard_silu(const Tensor& x) {
  KERATA_OPERATION("nn.HardSilu", hard_silu, x);
  return tensor::in_float32(x, [](const Tensor& v) { return v * hard_sigmoid(v); });
}

Tensor hard_swish(const Tensor& x) {
  KERATA_OPERATION("nn.HardSilu", hard_swish, x);
  return hard_silu(x);
}

Tensor glu(const Tensor& x, int axis) {
  KERATA_OPERATION("nn.Glu", glu, x, axis);
  if (x.shape()[axis] % 2 != 0) reject("glu needs an even size on axis {}, found {}", axis, x.shape());
  return tensor::in_float32(x, [&](const Tensor& v) {
    const Tensors halves = split(v, 2, axis);
    return halves[0] * sigmoid(halves[1]);
  });
}

// `relu` in place of the `where` would give the gradient -1/2 at 0.
Tensor softplus(const Tensor& x) {
  KERATA_OPERATION("nn.Softplus", softplus, x);
  return tensor::in_float32(x, [](const Tensor& v) { return where(v >= 0, v, 0) + log1p(exp(-abs(v))); });
}

Tensor squareplus(const Tensor& x, double b) {
  KERATA_OPERATION("nn.Squareplus", squareplus, x, b);
  return tensor::in_float32(x, [&](const Tensor& v) { return (v + sqrt(square(v) + b)) / 2; });
}

Tensor sparse_plus(const Tensor& x) {
  KERATA_OPERATION("nn.SparsePlus", sparse_plus, x);
  return tensor::in_float32(x, [](const Tensor& v) { return where(v >= 1, v, square(relu(v + 1)) / 4); });
}

Tensor softsign(const Tensor& x) {
  KERATA_OPERATION("nn.Softsign", softsign, x);
  return tensor::in_float32(x, [](const Tensor& v) { return v / (abs(v) + 1); });
}

Tensor hard_tanh(const Tensor& x) {
  KERATA_OPERATION("nn.HardTanh", hard_tanh, x);
  const Tensor capped = where(x > 1, 1, x);
  return kind_of(x.dtype()) == DTypeKind::Unsigned ? capped : where(x < -1, -1, capped);
}

Tensor tanh_shrink(const Tensor& x) {
  KERATA_OPERATION("nn.TanhShrink", tanh_shrink, x);
  return tensor::in_float32(x, [](const Tensor& v) { return v - tanh(v); });
}

Tensor soft_shrink(const Tensor& x, double threshold) {
  KERATA_OPERATION("nn.SoftShrink", soft_shrink, x, threshold);
  return tensor::in_float32(
      x, [&](const Tensor& v) { return where(v > threshold, v - threshold, where(v < -threshold, v + threshold, 0)); });
}

Tensor hard_shrink(const Tensor& x, double threshold) {
  KERATA_OPERATION("nn.HardShrink", hard_shrink, x, threshold);
  return tensor::in_float32(x, [&](const Tensor& v) { return where(abs(v) > threshold, v, 0); });
}

Tensor threshold(const Tensor& x, const Tensor& threshold, const Tensor& default_value) {
  KERATA_OPERATION("nn.Threshold", kerata::threshold, x, threshold, default_value);
  return where(x > threshold, x, default_value);
}

}  // namespace kerata
