#pragma once

#include <functional>
#include "cli/data_flags.h"

namespace kerata::cli {

// DATA, ready for one model, whether it is arrays or a stream.
struct TrainingData {
  std::function<History(FitOptions)> fit;
  ValidationData validation{}, test{};
  std::int64_t test_rows = 0;
  Array labels{};  // Those of the rows that train, if they are one array.
};

// `options` say how it will be batched and split.
TrainingData load_training_data(DataFlags& data, Model& model, const FitOptions& options);

}  // namespace kerata::cli
