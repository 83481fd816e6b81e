#pragma once

#include "kerata/variable.h"

// A variable's value for operations that are to run on the scope's device, or else on the host, wherever it lives.
namespace kerata::tensor {

// Undefined if the value is elsewhere.
Tensor value_at_hand(const Variable& variable);
// Moves the value to the scope's device, or else gives it a copy on the host, which lasts until it changes.
void bring_to_hand(const Variable& variable);

}  // namespace kerata::tensor
