#pragma once

#include <string>
#include <vector>
#include "kerata/config.h"

namespace kerata::formats {

// What a file must know of the Python class of a layer, by that class's name.

// It takes "initial_state".
bool is_recurrent(const std::string& class_name);

// It takes its query, value and key as arguments of their own. Any other layer takes several inputs as one list.
bool spreads_inputs(const std::string& class_name);

// The parameters of `call` after the first, where a caller may give some by position.
std::vector<std::string> later_parameters(const std::string& class_name);

// The default of `training` in `call`. Null where it is None.
Config default_training(const std::string& class_name);

// Those of the options of all layers that its constructor does not take.
std::vector<std::string> refused_options(const std::string& class_name);

}  // namespace kerata::formats
