#pragma once

#include <string>
#include <string_view>

#include "kerata/component.h"

namespace kerata::nn {

// As Keras does it: "MaxPooling2D" gives "max_pooling2d", and "ReLU" gives "re_lu".
std::string to_snake_case(std::string_view name);

// The Keras class name, or else that of the C++ class.
std::string display_name(const Component& component);

// `stem`, then `stem`_1, `stem`_2 and so on, for each thread.
std::string unique_name(const std::string& stem);

}  // namespace kerata::nn
