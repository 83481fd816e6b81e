#pragma once

#include "kerata/variable.h"

namespace kerata::tensor {

// The variable's value, where operations that follow no data are wanted: on the scope's device, or else on the host.
// It crosses to that side once for each change. A variable that is read on the host stays on its devices too.
Tensor eager_value(const Variable& variable);

}  // namespace kerata::tensor
