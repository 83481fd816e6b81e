#pragma once

#include "kerata/model.h"

namespace kerata::cli {

// Whether the layers show that the model wants 8-bit values as they are: its input is of an integer type, or on every
// path from it the values are scaled down, or looked up, before anything else uses them.
bool takes_raw_inputs(const Model& model);
// The same beyond doubt: a division by about 255 counts, but no Normalization, and no milder Rescaling.
bool scales_bytes_itself(const Model& model);

}  // namespace kerata::cli
