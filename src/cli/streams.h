#pragma once

#include <optional>

#include "cli/data_flags.h"

namespace kerata::cli {

// TFRecord files as batches that the model takes.
struct Streams {
  std::optional<Dataset> train;
  std::optional<Dataset> split_off;  // From the training part, with a validation split.
  std::optional<Dataset> validation;
  std::optional<Dataset> test;
  std::int64_t test_rows = 0;
};

// Goes by the options' batch size, shuffle and validation split. The test part is read through once, so that a damaged
// one shows before the training does.
Streams streams_for_training(DataFlags& data, const Model& model, const FitOptions& options);
// The test part if there is one, and otherwise the only part.
Streams stream_for_evaluation(DataFlags& data, const Model& model, std::int64_t batch_size);
Dataset stream_inputs(DataFlags& data, const Model& model, std::int64_t batch_size);

}  // namespace kerata::cli
