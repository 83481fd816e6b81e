#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kerata/model.h"

namespace kerata {

/// A compiled model, with the settings that it is trained with.
struct ReferenceModel {
  Model model;
  std::int64_t batch_size = 32;
  std::int64_t epochs = 5;
  /// If set, the data is shuffled and repeated as often as that takes.
  std::optional<std::int64_t> steps_per_epoch{};
  /// Whether each epoch is validated on the test set.
  bool validates = false;
};

/// These make a model small and repeatable enough for a test.
struct ReferenceOptions {
  /// No hidden layer gets more units or filters than this.
  std::optional<std::int64_t> max_width{};
  /// If false, the Dropout layers stay, with a rate of 0.
  bool dropout = true;
};

/// "mlp", "wide-conv", "big-mlp", "convnet" and "nonneg".
std::vector<std::string> reference_model_names();

/// Makes a new model, with fresh weights. Throws an `InputError` that lists the names if there is no such one.
ReferenceModel reference_model(std::string_view name, const ReferenceOptions& options = {});

}  // namespace kerata
