#pragma once

#include <optional>
#include <vector>

#include "kerata/callback.h"
#include "train/runner.h"

namespace kerata::train {

using Callbacks = std::vector<CallbackRef>;

// Runs steps until `progress.step` is `last_step`, the pass ends, or a callback stops the run. Without `wait`, the
// last of them may still be running.
void run_steps(Runner& runner, Progress& progress, const Callbacks& callbacks, std::optional<std::int64_t> last_step,
               bool wait = true);

// The logs of one pass over the data, or of its first `steps`.
Logs evaluate_pass(Runner& runner, Progress& progress, const Callbacks& callbacks, std::optional<std::int64_t> steps);

// Throws unless `value` is empty or at least 1.
void expect_positive(std::string_view name, std::optional<std::int64_t> value);

// `rows`, in batches of `batch_size`, which is 32 by default.
Dataset in_batches(const Dataset& rows, std::optional<std::int64_t> batch_size);

}  // namespace kerata::train
