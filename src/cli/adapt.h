#pragma once

#include <optional>
#include <string>

#include "kerata/model.h"

namespace kerata::cli {

// `x` in the shape of the model's input. Throws if more than the form differs. Builds a model that has no input yet.
Array adapt_samples(const Model& model, const Array& x);

// `y` as one-hot rows or as class numbers, whichever the compiled model's loss takes.
Array adapt_labels(const Model& model, const Array& y);

// The kind of layer at the model's start that wants 8-bit values as they are, such as "Rescaling", if there is one.
std::optional<std::string> layer_for_raw_values(const Model& model);

}  // namespace kerata::cli
