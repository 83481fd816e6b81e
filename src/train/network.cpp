#include "train/network.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "core/format.h"
#include "kerata/model.h"
#include "kerata/ops.h"

namespace kerata::train {
namespace {

// A depth-first walk back from the outputs.
struct Walk {
  explicit Walk(const Symbols& outputs) {
    for (const Symbol& output : outputs) {
      enter(output.source());
      while (!path.empty()) {
        auto& [connection, entered] = path.back();
        if (entered < connection->inputs.size()) {
          enter(connection->inputs[entered++].source());
        } else {
          finished.push_back(connection);
          path.pop_back();
        }
      }
    }
  }

  void enter(const Connection& connection) {
    if (!seen.insert(&connection).second) return;
    path.emplace_back(&connection, 0);
    if (seen_layers.insert(&connection.layer.impl()).second) layers.push_back(connection.layer);
  }

  std::vector<const Connection*> finished;  // Each after those that feed it.
  std::vector<Layer> layers;                // As they were met.
  std::unordered_set<const Connection*> seen;
  std::unordered_set<const LayerImpl*> seen_layers;
  std::vector<std::pair<const Connection*, std::size_t>> path;
};

// Keras lists the layers farthest from the outputs first, and equally far ones in the order it met them.
void sort_by_depth(std::vector<Layer>& layers, const std::vector<const Connection*>& connections) {
  std::unordered_map<const Connection*, int> connection_depths;
  std::unordered_map<const LayerImpl*, int> layer_depths;
  for (const Connection* connection : connections | std::views::reverse) {
    int& depth = layer_depths[&connection->layer.impl()];
    depth = std::max(depth, connection_depths[connection]);
    for (const Symbol& input : connection->inputs) {
      int& source_depth = connection_depths[&input.source()];
      source_depth = std::max(source_depth, depth + 1);
    }
  }
  std::ranges::stable_sort(layers, std::greater{}, [&](const Layer& layer) { return layer_depths[&layer.impl()]; });
}

bool fits_declared(const Shape& shape, const Shape& declared) {
  return std::ranges::equal(shape, declared,
                            [](auto size, auto wanted) { return wanted == kAnySize || size == wanted; });
}

// Like Keras, adds or drops a last axis of size 1.
Tensor conform(const Tensor& given, const Symbol& input) {
  Tensor x = given;
  const Shape& declared = input.shape();
  if (x.rank() == declared.rank() + 1 && x.shape()[-1] == 1) x = squeeze(x, -1);
  if (x.rank() == declared.rank() - 1 && declared[-1] == 1) x = expand_dims(x, -1);
  if (!fits_declared(x.shape(), declared)) {
    const bool may_be_one_sample = given.rank() > 0 && given.rank() + 1 == declared.rank() &&
                                   fits_declared(given.shape().slice(1), declared.slice(2));
    reject("the input \"{}\" expects shape {}, found {}{}", input.source().layer.name(), declared,
           given.rank() > 0 ? given.shape().with(0, kAnySize) : given.shape(),
           may_be_one_sample ? "; the first axis counts the samples, so a single sample needs one of size 1" : "");
  }
  return x.with_mask(given.mask());
}

// A float holds no integer above 2^24 exactly, so these take integers that were given to a float input as they are.
bool wants_exact_indices(const Layer& layer) { return layer.impl().index_range() || Model::from_layer(layer); }

bool holds_indices_for_floats(const Tensor& given, const Symbol& input) {
  return is_integer(given.dtype()) && input.dtype() == DType::Float32;
}

}  // namespace

Network::Network(Symbols inputs, Symbols outputs) : inputs_(std::move(inputs)), outputs_(std::move(outputs)) {
  if (inputs_.empty() || outputs_.empty()) reject("a model needs at least one input and one output");
  Walk walk(outputs_);
  std::unordered_set<const Connection*> listed;
  for (const Symbol& input : inputs_) {
    const Connection& source = input.source();
    if (!source.inputs.empty()) reject("a model's inputs must come from Input, not from \"{}\"", source.layer.name());
    if (!listed.insert(&source).second) reject("the input \"{}\" is listed twice", source.layer.name());
    if (walk.seen.contains(&source)) continue;
    walk.finished.insert(walk.finished.begin(), &source);
    walk.layers.insert(walk.layers.begin(), source.layer);
  }
  for (const Connection* connection : walk.finished) {
    if (connection->inputs.empty() && !listed.contains(connection)) {
      reject("the outputs depend on \"{}\", which is not among the model's inputs", connection->layer.name());
    }
  }
  std::set<std::string> names;
  for (const Layer& layer : walk.layers) {
    if (!names.insert(layer.name()).second) reject("two layers are named \"{}\"; give each its own name", layer.name());
  }
  connections_ = std::move(walk.finished);
  layers_ = std::move(walk.layers);
  sort_by_depth(layers_, connections_);
}

std::string Network::mask_keyword(std::size_t input) { return fmt::format("mask_{}", input); }

std::vector<std::string> Network::keywords() const {
  std::vector<std::string> names;
  for (std::size_t i = 1; i < inputs_.size(); ++i) names.push_back(mask_keyword(i));
  return names;
}

Tensors Network::run(const Tensors& arguments, Call& call) const {
  const Tensors inputs = call.arguments().select(arguments, "");
  if (inputs.size() != inputs_.size()) reject("expected {} input(s), found {}", inputs_.size(), inputs.size());
  std::unordered_map<const Connection*, Tensors> computed;
  std::unordered_map<const Connection*, Tensor> indices;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    Tensor x = conform(inputs[i], inputs_[i]);
    for (const Tensor& mask : call.arguments().select(arguments, mask_keyword(i)))
      x = x.with_mask(cast(mask, DType::Bool));
    computed[&inputs_[i].source()] = {cast(x, inputs_[i].dtype()).with_mask(x.mask())};
    if (holds_indices_for_floats(x, inputs_[i])) indices[&inputs_[i].source()] = x;
  }
  const auto values_of = [&](const Symbols& symbols, bool exact_indices) {
    Tensors values;
    for (const Symbol& symbol : symbols) {
      const Connection* source = &symbol.source();
      values.push_back(exact_indices && indices.contains(source) ? indices.at(source)
                                                                 : computed.at(source).at(symbol.index()));
    }
    return values;
  };
  for (const Connection* connection : connections_) {
    if (connection->inputs.empty()) continue;
    const Layer& layer = connection->layer;
    computed[connection] =
        call.invoke(layer, values_of(connection->inputs, wants_exact_indices(layer)), connection->arguments);
  }
  return values_of(outputs_, false);
}

}  // namespace kerata::train
