#pragma once

#include "kerata/model.h"
#include "train/objective.h"

namespace kerata::train {

// Traces a step of the user's on this replica's share of a batch, and adds what it logs to the objective's sums.
// Gives the variables that it uses.
Variables trace_own_step(const StepFunction& step, const Model& model, const BatchTensors& batch, bool training,
                         Objective& objective);

}  // namespace kerata::train
