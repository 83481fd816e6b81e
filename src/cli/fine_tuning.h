#pragma once

#include <CLI/CLI.hpp>
#include "cli/data_flags.h"
#include "kerata/pretrained.h"
#include "kerata/reference_models.h"

namespace kerata::cli {

// What `train` does for a published MODEL.
struct FineTuningFlags {
  FineTuneOptions options;
  bool augment = false;

  void declare(CLI::App& parser);
  // Throws if one was given that this MODEL cannot follow.
  void check(const std::string& model) const;
  // The model with a head for DATA. Training will validate on `validation_split` of the rows.
  ReferenceModel open(const std::string& model, DataFlags& data, double validation_split) const;
};

// If the model reads text: these rows, in batches without needless padding.
std::optional<Dataset> text_batches(const Model& model, const Batch& rows, std::int64_t batch_size, bool shuffle);

}  // namespace kerata::cli
