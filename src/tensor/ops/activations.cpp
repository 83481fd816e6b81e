#include "graph/ops.h"
#include "kerata/ops.h"
#include "tensor/lowering.h"

namespace kerata {

namespace {

Tensor shifted_below_zero(const Tensor& x, int axis) { return x - stop_gradient(max(x, axis, true)); }

}  // namespace

Tensor relu(const Tensor& x) { return tensor::apply_binary(graph::Op::Maximum, x, 0, tensor::result_type(x, 0)); }

Tensor sigmoid(const Tensor& x) {
  return tensor::build([&] { return graph::unary(graph::Op::Logistic, tensor::node(x, DType::Float32)); })
      .with_logits(x, Link::Sigmoid);
}

// `relu` in place of the `where` would give the gradient -1/2 at 0.
Tensor softplus(const Tensor& x) { return where(x >= 0, x, 0) + log1p(exp(-abs(x))); }

Tensor softmax(const Tensor& x, int axis) {
  const Tensor powers = exp(shifted_below_zero(x, axis));
  const Tensor probabilities = powers / sum(powers, axis, true);
  return x.shape().resolve(axis) == x.rank() - 1 ? probabilities.with_logits(x, Link::Softmax) : probabilities;
}

Tensor log_softmax(const Tensor& x, int axis) {
  const Tensor shifted = shifted_below_zero(x, axis);
  return shifted - log(sum(exp(shifted), axis, true));
}

Tensor one_hot(const Tensor& labels, std::int64_t classes) {
  const Tensor column = expand_dims(cast(labels, DType::Int32), -1);
  return cast(column == iota(labels.shape() + Shape{classes}, -1), DType::Float32);
}

}  // namespace kerata
