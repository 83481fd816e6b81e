#include "tensor/ops/softmax.h"

#include "kerata/ops.h"
#include "tensor/composite.h"
#include "tensor/lowering.h"
#include "tensor/operation.h"

namespace kerata {
namespace tensor {

SoftmaxTerms::SoftmaxTerms(const Tensor& x, const Axes& axes)
    : shifted(x.shape().elements() == 0 ? x : x - stop_gradient(max(x, axes, true))),
      powers(exp(shifted)),
      total(sum(powers, axes, true)) {}

Tensor SoftmaxTerms::probabilities() const { return powers / total; }

Tensor SoftmaxTerms::log_probabilities() const { return shifted - log(total); }

}  // namespace tensor

Tensor softmax(const Tensor& x, const AxisList& axis) {
  KERATA_OPERATION("nn.Softmax", softmax, x, axis);
  const Axes axes = axis.resolve(x.shape());
  const auto plain = [&](const Tensors& in) { return Tensors{tensor::SoftmaxTerms(in[0], axes).probabilities()}; };
  const auto gradient = [&](const Tensors& /*in*/, const Tensors& y, const Tensors& g) {
    return Tensors{y[0] * (g[0] - sum(y[0] * g[0], axes, true))};
  };
  const Tensor probabilities = tensor::in_float32(x, [&](const Tensor& scores) {
    return tensor::composite({"softmax", tensor::as_options(axes)}, {scores}, plain, gradient)[0];
  });
  return axes == Axes{x.rank() - 1} ? probabilities.with_logits(x, Link::Softmax) : probabilities;
}

Tensor log_softmax(const Tensor& x, const AxisList& axis) {
  KERATA_OPERATION("nn.LogSoftmax", log_softmax, x, axis);
  const Axes axes = axis.resolve(x.shape());
  const auto plain = [&](const Tensors& in) { return Tensors{tensor::SoftmaxTerms(in[0], axes).log_probabilities()}; };
  const auto gradient = [&](const Tensors& /*in*/, const Tensors& y, const Tensors& g) {
    return Tensors{g[0] - exp(y[0]) * sum(g[0], axes, true)};
  };
  return tensor::in_float32(x, [&](const Tensor& scores) {
    return tensor::composite({"log_softmax", tensor::as_options(axes)}, {scores}, plain, gradient)[0];
  });
}

// The result is what exceeds a level. Were the k largest scores all above it, it would be their sum less 1, over k.
Tensor sparsemax(const Tensor& x, int axis) {
  KERATA_OPERATION("nn.Sparsemax", sparsemax, x, axis);
  return tensor::in_float32(x, [&](const Tensor& scores) {
    const Tensor descending = -sort(-scores, axis);
    const Tensor is_above = descending * (iota(x.shape(), axis) + 1) > cumsum(descending, axis) - 1;
    const Tensor level = (sum(where(is_above, descending, 0), axis, true) - 1) / sum(is_above, axis, true);
    return maximum(scores - level, 0);
  });
}

}  // namespace kerata
