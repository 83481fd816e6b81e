#include <unordered_set>

#include "core/format.h"
#include "core/memory.h"
#include "kerata/layer.h"
#include "kerata/ops.h"

namespace kerata {
namespace {

// Calls `visit(weight, is_trained)` once for each weight of a layer and of those it contains.
class WeightWalk {
 public:
  explicit WeightWalk(std::function<void(const Weight&, bool)> visit) : visit_(std::move(visit)) {}

  void enter(const Layer& layer, bool outer_trainable = true) {
    if (!seen_.insert(&layer.impl()).second) return;
    const bool trainable = outer_trainable && layer.trainable();
    for (const Weight& weight : layer.impl().own_weights()) visit_(weight, trainable && weight.trainable());
    for (const auto& [attribute, sublayer] : layer.impl().sublayers()) enter(sublayer, trainable);
  }

 private:
  std::function<void(const Weight&, bool)> visit_;
  std::unordered_set<const LayerImpl*> seen_;
};

Weights collect_weights(const Layer& layer, std::optional<bool> trained) {
  Weights weights;
  WeightWalk([&](const Weight& weight, bool is_trained) {
    if (trained.value_or(is_trained) == is_trained) weights.push_back(weight);
  }).enter(layer);
  return weights;
}

void collect_states(const Layer& layer, std::unordered_set<const LayerImpl*>& seen, Variables& states) {
  if (!seen.insert(&layer.impl()).second) return;
  for (const Variable& state : layer.impl().own_state()) states.push_back(state);
  for (const auto& [attribute, sublayer] : layer.impl().sublayers()) collect_states(sublayer, seen, states);
}

}  // namespace

Variables Layer::states() const {
  std::unordered_set<const LayerImpl*> seen;
  Variables found;
  collect_states(*this, seen, found);
  return found;
}

void Layer::reset_state() const {
  for (const Variable& state : states()) state.assign(zeros(state.shape(), state.dtype()));
}

Weights Layer::weights() const { return collect_weights(*this, std::nullopt); }

Weights Layer::trainable_weights() const { return collect_weights(*this, true); }

Weights Layer::non_trainable_weights() const { return collect_weights(*this, false); }

void Layer::set_trainable(bool trainable) const {
  impl().common_.trainable = trainable;
  for (const auto& [attribute, sublayer] : impl().sublayers()) sublayer.set_trainable(trainable);
}

std::int64_t Layer::count_params() const {
  std::int64_t count = 0;
  for (const Weight& weight : weights()) count += weight.shape().elements();
  return count;
}

Arrays Layer::get_weights() const {
  require_memory(count_params() * sizeof(float), name());
  Arrays values;
  for (const Weight& weight : weights()) values.push_back(weight.to_array());
  return values;
}

void Layer::set_weights(const Arrays& values) const {
  const Weights all = weights();
  if (values.size() != all.size()) reject("{} has {} weights, but {} were given", name(), all.size(), values.size());
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!values[i].defined() || values[i].shape() != all[i].shape()) {
      reject("weight {} ({}) has shape {}, but was given {}", i, all[i].name(), all[i].shape(), values[i].shape());
    }
  }
  for (std::size_t i = 0; i < all.size(); ++i) all[i].assign(values[i]);
}

Tensor Layer::regularization_loss() const {
  Tensor total = 0.0;
  for (const Weight& weight : trainable_weights()) {
    if (weight.regularizer()) total = total + weight.regularizer().impl().call(weight);
  }
  return total;
}

}  // namespace kerata
