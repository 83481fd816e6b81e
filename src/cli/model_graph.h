#pragma once

#include <string>
#include "kerata/model.h"

namespace kerata::cli {

// An SVG of the uses of the layers, each below those that it takes its inputs from. A model inside is one box.
std::string draw_model(const Model& model);

}  // namespace kerata::cli
