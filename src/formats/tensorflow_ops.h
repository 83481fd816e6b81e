#pragma once

#include "kerata/config.h"

namespace kerata::formats {

// The entry that Keras 3 would write for a TFOpLambda or a SlicingOpLambda of Keras 2. Throws an InputError that names
// the function or the argument, if there is none.
Config as_keras_operation(const Config& entry);

}  // namespace kerata::formats
