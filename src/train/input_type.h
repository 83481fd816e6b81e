#pragma once

#include <string>

#include "kerata/layer.h"

namespace kerata::train {

// An input of a type by its NumPy name, which may be one that tensors lack, such as "float16" or "int64". Its symbol
// has the nearest type, and its values are those that the named type can hold. Throws if there is no such type.
Symbol typed_input(const Shape& shape, const std::string& type, const std::string& name);

// The NumPy name of an input's type.
std::string input_type_name(const Connection& input);

// Whether the symbol is an input of a type with fewer bits than it has, so that arithmetic on it would differ.
bool is_narrow_input(const Symbol& symbol);

// `x`, as converting it to the input's type leaves it.
Tensor cast_to_input(const Tensor& x, const Symbol& input);

}  // namespace kerata::train
