#pragma once

#include <string>
#include "kerata/model.h"

namespace kerata::cli {

// Whether the model has several inputs or outputs, so that its data is an .npz with an array for each, by name.
bool takes_named_arrays(const Model& model);

// Each is empty if the file lacks it. A name with no suffix is of the training part.
struct NamedParts {
  std::optional<Batch> train, validation, test;

  // The test part, or else the validation part, or else the only one.
  const Batch& last() const { return test ? *test : validation ? *validation : train.value(); }
};

// Values are taken as they are, and never scaled. An array that belongs to nothing is an error.
NamedParts load_named_arrays(const Model& model, const std::string& path, bool with_targets);

}  // namespace kerata::cli
