#pragma once

#include "train/epoch.h"

namespace kerata::train {

// Before the first step, throws the InputError that a callback would throw for an entry that the logs lack. Behind a
// callback of the user's own, which may add any entry, that has to wait for the end of the first epoch.
void expect_logs(const Callbacks& callbacks, const Progress& progress, const Logs& of_training,
                 const Logs& of_validation);

}  // namespace kerata::train
