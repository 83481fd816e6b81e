#pragma once

#include <string>

#include "kerata/layer.h"

namespace kerata::train {

// An input of a type by its NumPy name. A 64-bit one is computed in 32 bits, as on JAX, and keeps its name for files.
// Throws if there is no such type.
Symbol typed_input(const Shape& shape, const std::string& type, const std::string& name,
                   std::int64_t batch_size = kAnySize);

// The NumPy name of an input's type.
std::string input_type_name(const Connection& input);

}  // namespace kerata::train
