#pragma once

#include "kerata/model.h"

namespace kerata {

/// Throws the `InputError` that `fit` or `evaluate` would for these values: one that is not finite, or an index or a
/// label out of range. Call it on test data before a long run. `model` must be compiled, and know its input's shape.
void check_data(const Model& model, const Arrays& x, const Arrays& y);

}  // namespace kerata
