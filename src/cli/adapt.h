#pragma once

#include "kerata/model.h"

namespace kerata::cli {

// `x` in the shape of the model's input. Throws if more than the form differs. Builds a model that has no input yet.
Array adapt_samples(const Model& model, const Array& x);

// `y` as one-hot rows or as class numbers, whichever the compiled model's loss takes.
Array adapt_labels(const Model& model, const Array& y);

}  // namespace kerata::cli
