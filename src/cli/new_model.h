#pragma once

#include <string>

#include "cli/data_flags.h"
#include "kerata/reference_models.h"

namespace kerata::cli {

// Whether MODEL is one such as dense:64,32 or conv:32,64, which takes its input and its output from the data.
bool is_new_model(const std::string& name);

// Makes and compiles it. Training will validate on `validation_split` of the rows, so its statistics leave those out.
ReferenceModel make_new_model(const std::string& name, DataFlags& data, double validation_split, bool augment);

}  // namespace kerata::cli
