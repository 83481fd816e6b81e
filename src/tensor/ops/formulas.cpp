#include "tensor/ops/formulas.h"

#include "kerata/ops.h"
#include "tensor/composite.h"
#include "tensor/lowering.h"

namespace kerata::tensor {

Tensor polynomial(const Tensor& x, std::initializer_list<double> coefficients) {
  Tensor total;
  for (const double coefficient : coefficients) total = total.defined() ? total * x + coefficient : coefficient;
  return total;
}

Tensor with_slope(std::string name, const Tensor& x, Tensor (*formula)(const Tensor& x),
                  Tensor (*slope)(const Tensor& x, const Tensor& y)) {
  const auto plain = [=](const Tensors& in) { return Tensors{formula(in[0])}; };
  const auto gradient = [=](const Tensors& in, const Tensors& out, const Tensors& gradients) {
    return Tensors{gradients[0] * slope(in[0], out[0])};
  };
  return in_float32(x, [&](const Tensor& wide) { return composite({std::move(name)}, {wide}, plain, gradient)[0]; });
}

}  // namespace kerata::tensor
