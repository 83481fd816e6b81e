#pragma once

#include <vector>

#include "train/objective.h"

namespace kerata::train {

// Throws an InputError that names the first row with a value that is not finite, or an index or label out of range.
// This is done on the host because no device can report it, and before the rows are used.
// A step of the user's may take other data than the model does.
void check_rows(const Model& model, const std::vector<TargetRule>& rules, const Batch& batch, std::int64_t first_row,
                bool feeds_model = true);

// Warns of classes that are in `held_out` and not in `training`.
void warn_of_missing_classes(const TargetRule& rule, const Array& training, const Array& held_out);

}  // namespace kerata::train
