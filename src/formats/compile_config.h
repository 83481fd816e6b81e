#pragma once

#include <string>
#include <vector>

#include "formats/origin.h"
#include "kerata/model.h"

namespace kerata::formats {

// Reads an archive's "compile_config" or a .h5 file's "training_config". `output_keys` names the model's outputs.
// Nothing in it keeps a model from predicting: an unknown metric is left out with a warning, and an unknown loss or
// optimizer gives a warning now and an InputError when it is used.
CompileOptions read_compile_config(const Config& config, const std::vector<std::string>& output_keys,
                                   const Origin& origin);

// What has no Keras name, such as a lambda, is left out with a warning.
Config write_compile_config(const CompileOptions& options, std::size_t outputs);

// The optimizer's part of either kind of config.
const Config& optimizer_config(const Config& config);

}  // namespace kerata::formats
