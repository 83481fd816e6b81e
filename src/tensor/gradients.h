#pragma once

#include "kerata/function.h"

namespace kerata::tensor {

// Like value_and_grad(), for a caller that knows `f` to be right: it need not read any of the variables.
ValueAndGrad value_and_grad_unchecked(const std::function<Tensor()>& f, const Variables& variables);

}  // namespace kerata::tensor
