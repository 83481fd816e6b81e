#include <set>

#include "formats/architecture.h"

namespace kerata::formats {
namespace {

void append_weights(const Layer& layer, const LayerOrder& order, Weights& weights) {
  if (const std::optional<Model> model = Model::from_layer(layer)) {
    for (const Layer& inner : order.layers(*model)) append_weights(inner, order, weights);
  } else {
    for (const Weight& weight : layer.weights()) weights.push_back(weight);
  }
}

}  // namespace

std::vector<Layer> LayerOrder::layers(const Model& model) const {
  const auto found = listed_.find(&model.impl());
  return found != listed_.end() ? found->second : model.layers();
}

Weights LayerOrder::weights(const Layer& layer) const {
  Weights all;
  append_weights(layer, *this, all);
  std::set<const Variable::State*> seen;
  std::erase_if(all, [&](const Weight& weight) { return !seen.insert(&weight.state()).second; });
  return all;
}

Weights LayerOrder::trainable_first(const Layer& layer) const {
  const Weights all = weights(layer);
  Weights ordered;
  for (const Weights& part : {layer.trainable_weights(), layer.non_trainable_weights()}) {
    std::set<const Variable::State*> wanted;
    for (const Weight& weight : part) wanted.insert(&weight.state());
    for (const Weight& weight : all) {
      if (wanted.erase(&weight.state()) != 0) ordered.push_back(weight);
    }
  }
  return ordered;
}

}  // namespace kerata::formats
