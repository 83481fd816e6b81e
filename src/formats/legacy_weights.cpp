#include "core/format.h"
#include "formats/weight_files.h"
#include "formats/weight_names.h"

namespace kerata::formats {
namespace {

// A whole model keeps its weights in a group; a file of weights alone has them at the root.
std::string legacy_weights_group(const Hdf5Reader& file) {
  return file.has_group("model_weights") && !file.strings("", "layer_names") ? "model_weights" : "";
}

// The paths of what an attribute of `group` lists. Keras splits a long list into NAME0, NAME1 and so on.
std::vector<std::string> listed_paths(const Hdf5Reader& file, const std::string& group, const std::string& attribute) {
  std::vector<std::string> paths;
  const auto append = [&](const std::string& name) {
    const auto items = file.strings(group, name);
    for (const std::string& item : items.value_or(std::vector<std::string>())) {
      paths.push_back(group.empty() ? item : fmt::format("{}/{}", group, item));
    }
    return items.has_value();
  };
  if (append(attribute)) return paths;
  for (int part = 0; append(attribute + std::to_string(part));) ++part;
  return paths;
}

}  // namespace

bool has_legacy_weights(const Hdf5Reader& file) {
  const std::string group = legacy_weights_group(file);
  return file.strings(group, "layer_names") || file.strings(group, "layer_names0");
}

StoredVariables find_legacy_weights(const Hdf5Reader& file, const Model& model, const LayerOrder& order) {
  std::vector<std::pair<std::string, std::vector<std::string>>> groups;
  for (const std::string& group : listed_paths(file, legacy_weights_group(file), "layer_names")) {
    if (auto datasets = listed_paths(file, group, "weight_names"); !datasets.empty()) {
      groups.emplace_back(group, std::move(datasets));
    }
  }
  const std::string own = (std::filesystem::path(legacy_weights_group(file)) / "top_level_model_weights").string();
  if (const auto spare = file.has_group(own) ? listed_paths(file, own, "weight_names") : std::vector<std::string>();
      !spare.empty()) {
    reject("{} belongs to no layer, but to the model itself", spare.front());
  }
  std::vector<Layer> layers = order.layers(model);
  std::erase_if(layers, [](const Layer& layer) { return layer.weights().empty(); });
  if (groups.size() != layers.size()) {
    reject("the model has {} layers with weights, but layer_names lists {}", layers.size(), groups.size());
  }

  StoredVariables stored;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const auto& [group, datasets] = groups[i];
    const std::size_t count = layers[i].weights().size();
    if (count != datasets.size()) {
      reject("{} lists {} weights, but the layer {} has {}", group, datasets.size(), layers[i].name(), count);
    }
    const Weights weights = weights_as_named(layers[i], group, datasets, order);
    for (std::size_t k = 0; k < count; ++k) stored.push_back({weights[k], datasets[k]});
  }
  return stored;
}

std::vector<std::string> find_legacy_optimizer_state(const Hdf5Reader& file) {
  if (!file.has_group("optimizer_weights")) return {};
  return listed_paths(file, "optimizer_weights", "weight_names");
}

}  // namespace kerata::formats
