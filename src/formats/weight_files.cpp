#include "formats/weight_files.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "core/format.h"
#include "core/memory.h"
#include "nn/layers/spectral_normalization.h"
#include "nn/lora.h"
#include "nn/names.h"

namespace kerata::formats {
namespace {

constexpr std::string_view kKeras213Layers = "_layer_checkpoint_dependencies";

// Keras names a layer's group by its class and its place among the layers of that class, and not by its name.
class WeightPathWalk {
 public:
  // Keras 2.13 lists a layer twice if it has weights, so that its numbers go "dense", "dense_2", "dense_4".
  WeightPathWalk(const LayerOrder& order, bool counts_twice) : order_(order), counts_twice_(counts_twice) {}

  StoredVariables walk(const Model& model) && {
    enter(model, "");
    return std::move(stored_);
  }

 private:
  void enter(const Layer& layer, const std::string& group) {
    if (!visited_.insert(&layer.impl()).second) return;
    std::map<std::string, int> counts;
    if (const Weight kernel = normalized_kernel(layer); kernel.defined()) {
      stored_.push_back({kernel, group + "vars/" + std::to_string(counts[group + "vars/"]++)});
    }
    const Lora* lora = layer.impl().lora();
    const Weights adapters = lora != nullptr ? lora->adapters() : Weights();
    for (const Weight& weight : layer.impl().own_weights()) {
      if (std::ranges::any_of(adapters, [&](const Weight& adapter) { return adapter.is(weight); })) continue;
      const std::string name = weight.name().substr(std::min(layer.name().size() + 1, weight.name().size()));
      const std::string vars = group + name.substr(0, name.rfind('/') + 1) + "vars/";
      stored_.push_back({weight, vars + std::to_string(counts[vars]++)});
      if (!adapters.empty() && weight.is(lora->kernel())) stored_.back().lora = lora;
    }
    const std::optional<Model> model = Model::from_layer(layer);
    if (!model) {
      for (const auto& [attribute, sublayer] : layer.impl().sublayers()) enter(sublayer, group + attribute + "/");
      return;
    }
    for (const Layer& inner : order_.layers(*model)) {
      const std::string stem = nn::to_snake_case(nn::display_name(inner.impl()));
      int& count = counts[stem];
      enter(inner, fmt::format("{}layers/{}/", group, count == 0 ? stem : fmt::format("{}_{}", stem, count)));
      count += counts_twice_ && !inner.weights().empty() ? 2 : 1;
    }
  }

  const LayerOrder& order_;
  bool counts_twice_;
  std::set<const LayerImpl*> visited_;
  StoredVariables stored_;
};

// Evens out what differs between files: Windows's backslashes, and the private names that older versions went by.
std::string canonical_path(std::string_view path) {
  std::string canonical;
  for (std::size_t start = 0; start < path.size();) {
    const std::size_t end = std::min(path.find_first_of("/\\", start), path.size());
    std::string_view part = path.substr(start, end - start);
    if (part == kKeras213Layers) part = "layers";
    if (part.starts_with('_')) part.remove_prefix(1);
    canonical += fmt::format("{}{}", start == 0 ? "" : "/", part);
    start = end + 1;
  }
  return canonical;
}

// Keras also saves the state of random generators, and the optimizer and the metrics of every model that was compiled.
bool holds_a_weight(const std::string& path) {
  constexpr std::array kOtherState{"generator/vars/", "/optimizer/", "metrics/", "/loss_tracker/", "/compiled_loss/"};
  return (path.starts_with("layers/") || path.starts_with("vars/")) &&
         std::ranges::none_of(kOtherState, [&](const char* group) { return path.find(group) != std::string::npos; });
}

[[noreturn]] void reject_misfits(std::vector<std::string> problems) {
  constexpr std::size_t kMostShown = 12;
  if (const std::size_t count = problems.size(); count > kMostShown) {
    problems.resize(kMostShown);
    problems.push_back(fmt::format("and {} more", count - kMostShown));
  }
  reject("the weights do not fit the model:\n  {}", join(problems, "\n  "));
}

}  // namespace

StoredVariables weight_paths(const Model& model) { return WeightPathWalk(LayerOrder(), false).walk(model); }

StoredVariables find_weights(const WeightStore& file, const Model& model, const LayerOrder& order) {
  std::map<std::string, std::string> unclaimed;  // By canonical path.
  bool keras213 = false;
  for (const std::string& dataset : file.datasets()) {
    unclaimed[canonical_path(dataset)] = dataset;
    keras213 = keras213 || dataset.starts_with(kKeras213Layers);
  }
  StoredVariables stored = WeightPathWalk(order, keras213).walk(model);
  std::vector<std::string> problems;
  for (auto& [variable, dataset, lora] : stored) {
    if (const auto found = unclaimed.extract(canonical_path(dataset))) {
      dataset = found.mapped();
    } else {
      problems.push_back(fmt::format("{} is missing; it should hold {}", dataset, variable.name()));
    }
  }
  for (const auto& [path, dataset] : unclaimed) {
    if (holds_a_weight(path)) problems.push_back(fmt::format("{} belongs to no weight of the model", dataset));
  }
  if (!problems.empty()) reject_misfits(std::move(problems));
  return stored;
}

std::vector<std::string> find_optimizer_state(const Hdf5Reader& file) {
  std::vector<std::string> datasets;
  while (file.datasets().contains(fmt::format("optimizer/vars/{}", datasets.size()))) {
    datasets.push_back(fmt::format("optimizer/vars/{}", datasets.size()));
  }
  return datasets;
}

std::vector<std::string> misshapen(const WeightStore& file, const StoredVariables& stored) {
  std::vector<std::string> problems;
  for (const auto& [variable, dataset, lora] : stored) {
    if (const Shape shape = file.shape(dataset); shape != variable.shape()) {
      problems.push_back(
          fmt::format("{} has shape {}, but {} needs {}", dataset, shape, variable.name(), variable.shape()));
    }
  }
  return problems;
}

void read_variables(const WeightStore& file, const StoredVariables& stored) {
  if (auto problems = misshapen(file, stored); !problems.empty()) reject_misfits(std::move(problems));
  std::uint64_t bytes = 0;
  for (const auto& [variable, dataset, lora] : stored) bytes += variable.shape().elements() * size_of(variable.dtype());
  require_memory(bytes, "the model");
  Arrays values;
  for (const auto& [variable, dataset, lora] : stored) values.push_back(file.read(dataset, variable.dtype()));
  for (std::size_t i = 0; i < stored.size(); ++i) {
    stored[i].variable.assign(std::exchange(values[i], {}));
    if (stored[i].lora != nullptr) stored[i].lora->clear_product();
  }
}

}  // namespace kerata::formats
