#pragma once

#include <string>

#include "formats/origin.h"
#include "kerata/model.h"

namespace kerata::formats {

// The compile settings in a model's config. Null if it has none.
const Config& compile_settings(const Config& model_config);

// Reads those, or a .h5 file's "training_config". Nothing in them keeps a model from predicting: an unknown metric is
// left out with a warning, and an unknown loss or optimizer gives a warning now and an InputError when it is used.
CompileOptions read_compile_config(const Config& settings, const Model& model, const Origin& origin);

// Adds the settings of a compiled model to its config. A metric that has no Keras name, such as a lambda, is left out
// with a warning. Such a loss or optimizer is recorded as unsaved, in settings that Keras does not see, so that
// neither Keras nor Kerata trains with the rest.
void write_compile_config(const Model& model, Config& model_config);

// The optimizer's part of either kind of settings.
const Config& optimizer_config(const Config& settings);

}  // namespace kerata::formats
