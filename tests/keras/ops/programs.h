#pragma once

#include <string>

#include "kerata/tensor.h"

namespace kerata::test {

// The twin of the function of this name in cases/control.py.
Tensors run_program(const std::string& name, const Tensors& arguments);

}  // namespace kerata::test
