#pragma once

#include "kerata/model.h"
#include "train/runner.h"

namespace kerata::train {

// Throws an InputError if the options make no sense for this data.
void check_fit_options(const FitOptions& options, const Dataset& batches);

// What the ranks must share besides the model and the data, which the runners compare.
Config fit_schedule(const FitOptions& options, std::int64_t pass);

// What a checkpoint must share with a run.
Config fit_identity(const Model& model, const FitOptions& options, const Runner& training, const Dataset* validation);

}  // namespace kerata::train
