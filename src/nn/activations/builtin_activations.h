#pragma once

#include <map>
#include <string>

#include "kerata/activation.h"

namespace kerata {

using ActivationTable = std::map<std::string, ActivationFunction::Body>;

// Keras 3's activations, with their default arguments.
ActivationTable builtin_activations();

}  // namespace kerata
