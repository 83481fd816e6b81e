#pragma once

#include <functional>
#include <ostream>
#include <string>
#include <vector>

#include "kerata/model.h"

namespace kerata::check {

// One sample's shape, and its type. Int32 values are indices below 5, and about a third of Bool values are false.
struct CaseInput {
  Shape shape;
  DType dtype = DType::Float32;
};

// A layer with sample options, and a call of it.
struct LayerCase {
  std::string name;
  std::function<Layer()> make;
  std::vector<CaseInput> inputs;
  Shapes outputs;  // Of one sample.
  Arguments arguments{};
  bool stops_gradients = false;  // In training, so that they differ from finite differences on purpose.
  bool looks_across_rows = false;
  bool has_gradient = true;  // If not, no training depends on it.
};

inline void PrintTo(const LayerCase& layer_case, std::ostream* out) { *out << layer_case.name; }

// Every built-in layer, at least once.
const std::vector<LayerCase>& layer_cases();

// Seeded values for the case's inputs.
Arrays sample_inputs(const LayerCase& layer_case, std::int64_t rows);
// Seeded values for its outputs.
Arrays sample_targets(const LayerCase& layer_case, std::int64_t rows);
// The layer with a Dense before each float input, so that training needs all its gradients, compiled with SGD.
Model sample_model(const LayerCase& layer_case);

}  // namespace kerata::check
