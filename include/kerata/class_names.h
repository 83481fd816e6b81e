#pragma once

#include <string>
#include <vector>

#include "kerata/model.h"

namespace kerata {

/// Makes the model carry the names of its classes, in the order of their labels, through `save` and `load_model`.
void set_class_names(const Model& model, std::vector<std::string> names);
/// Empty if it carries none.
std::vector<std::string> class_names(const Model& model);

/// Whether the model's outputs are to be read as logits: its loss takes those, or its last layer is a linear `Dense`.
bool gives_logits(const Model& model);

}  // namespace kerata
