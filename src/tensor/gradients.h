#pragma once

#include "kerata/function.h"

namespace kerata::tensor {

// Like value_and_grad(), for a caller that knows `f` to be right: it need not read any of the variables.
ValueAndGrad value_and_grad_unchecked(const std::function<Tensor()>& f, const Variables& variables);

// Inside a trace: a tensor that equals `x`, and whose uses from here on a gradient can tell from earlier ones.
Tensor watch(const Tensor& x);
// The same for a variable, which then holds that tensor.
Tensor watch(const Variable& variable);
// Throws unless `y` depends on one of these. Gradients that are all zero would train nothing, in silence.
void expect_dependence(const Tensor& y, const Tensors& watched);
// The gradient of the scalar `y` with respect to each of these.
Tensors gradients_of(const Tensor& y, const Tensors& watched);

}  // namespace kerata::tensor
