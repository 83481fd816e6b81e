#pragma once

#include <map>
#include <set>
#include <vector>

#include "formats/origin.h"
#include "kerata/model.h"

namespace kerata::formats {

// A file's weights go by each model's order of layers. That is `Model::layers()` unless the file lists another order,
// as it may where Keras's graph had steps that Kerata's lacks.
class LayerOrder {
 public:
  void set(const Model& model, std::vector<Layer> layers) { listed_[&model.impl()] = std::move(layers); }
  std::vector<Layer> layers(const Model& model) const;
  // The layer's weights in this order, each once.
  Weights weights(const Layer& layer) const;
  // Its trainable weights and then its others, each in this order.
  Weights trainable_first(const Layer& layer) const;

  // For a frozen model with a layer that is not, the versions of Keras list the weights in different orders.
  void note_thawed_inside(const Model& model) { thawed_inside_.insert(&model.impl()); }
  bool has_thawed_inside(const Model& model) const { return thawed_inside_.contains(&model.impl()); }

 private:
  std::set<const LayerImpl*> thawed_inside_;
  std::map<const LayerImpl*, std::vector<Layer>> listed_;
};

struct Architecture {
  Model model;
  LayerOrder order;
};

// Builds the model of an upgraded config, with weights that are not yet initialized. One InputError lists every layer
// and option that is refused.
Architecture read_architecture(const Config& config, const Origin& origin);

// What Keras 3 would write for the model, without its compile config. One InputError lists all that has no Keras name.
Config write_architecture(const Model& model);

}  // namespace kerata::formats
