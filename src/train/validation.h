#pragma once

#include "kerata/model.h"
#include "train/backup/backup.h"
#include "train/epoch.h"

namespace kerata::train {

// The passes over the validation data in one run of `fit`.
class Validation {
 public:
  // The options must have validation data. Its rows count from `first_row` in errors.
  Validation(Model& model, const FitOptions& options, const Dataset& training_batches, std::int64_t first_row);

  const Runner& runner() const { return runner_; }

  // Adds the "val_" entries to an epoch's logs. `backup` may be null.
  void add_logs(Logs& logs, const Runner& training, Progress& run, const Callbacks& callbacks, Backup* backup);

 private:
  Model& model_;
  std::optional<std::int64_t> steps_;
  Runner runner_;
};

}  // namespace kerata::train
