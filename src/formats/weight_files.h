#pragma once

#include <string>
#include <vector>

#include "formats/architecture.h"
#include "formats/hdf5/reader.h"

namespace kerata::formats {

// In an archive's metadata, and as an attribute of a file of weights.
inline constexpr const char* kInputScaleKey = "kerata_input_scale";

// A variable, and the dataset that holds its values.
struct StoredVariable {
  Variable variable;
  std::string dataset;
  const Lora* lora = nullptr;  // If it is a kernel with adapters, whose product the file has folded in.
};
using StoredVariables = std::vector<StoredVariable>;

// Where Keras 3 keeps each of the model's weights, such as "layers/dense_1/vars/0".
StoredVariables weight_paths(const Model& model);

// Where `file` has each of them, in that layout or the one of Keras 2.13, as written on any system.
// Throws if one is missing, or if the file has weights that the model lacks.
StoredVariables find_weights(const WeightStore& file, const Model& model, const LayerOrder& order);
// The datasets of the optimizer's state in that layout.
std::vector<std::string> find_optimizer_state(const Hdf5Reader& file);

// The same for legacy .h5 files, where attributes list the layers and their weights in order.
bool has_legacy_weights(const Hdf5Reader& file);
StoredVariables find_legacy_weights(const Hdf5Reader& file, const Model& model, const LayerOrder& order);
std::vector<std::string> find_legacy_optimizer_state(const Hdf5Reader& file);

// One line for each dataset whose shape is not its variable's.
std::vector<std::string> misshapen(const WeightStore& file, const StoredVariables& stored);
// Assigns the variables. Changes none unless all of them fit and can be read.
void read_variables(const WeightStore& file, const StoredVariables& stored);

}  // namespace kerata::formats
