#include "formats/weight_names.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "core/format.h"

namespace kerata::formats {
namespace {

// The path of the layer that made a weight, with a slash at each end: "/base/conv1/".
using Scope = std::string;

Scope scope_of(const std::string& dataset, const std::string& group) {
  return dataset.substr(group.size(), dataset.rfind('/') + 1 - group.size());
}

std::vector<std::string> scope_parts(const Scope& scope) {
  std::vector<std::string> parts;
  for (std::size_t start = 1; start < scope.size(); start += parts.back().size() + 1) {
    parts.push_back(scope.substr(start, scope.find('/', start) - start));
  }
  return parts;
}

// TensorFlow 1 numbers a scope whose name is taken: "conv1_1" for the second "conv1".
Scope without_numbers(const Scope& scope) {
  Scope plain = "/";
  for (const std::string& part : scope_parts(scope)) {
    const std::size_t end = part.find_last_not_of("0123456789");
    plain += (end != std::string::npos && part[end] == '_' ? part.substr(0, end) : part) + "/";
  }
  return plain;
}

// The layers with weights inside a model, at any depth.
class WeightOwners {
 public:
  WeightOwners(const Layer& layer, const LayerOrder& order) { enter(layer, {}, order); }

  std::size_t size() const { return owners_.size(); }
  bool has_thawed_in_frozen() const { return has_thawed_in_frozen_; }

  // The weight of each scope, if each names one layer, and each layer is named once for each of its weights.
  std::optional<Weights> named_by(const std::vector<Scope>& scopes) const {
    Weights weights;
    std::map<const Owner*, std::size_t> taken;
    for (const Scope& scope : scopes) {
      const Owner* owner = find(scope);
      if (owner == nullptr || taken[owner] == owner->weights.size()) return std::nullopt;
      weights.push_back(owner->weights[taken[owner]++]);
    }
    return weights;
  }

  // Whether the weights that share a scope would belong to one layer.
  bool agrees(const Weights& weights, const std::vector<Scope>& scopes) const {
    std::map<Scope, std::size_t> owners;
    for (std::size_t i = 0; i < weights.size(); ++i) {
      const std::size_t owner = owner_of_.at(&weights[i].state());
      if (owners.try_emplace(scopes[i], owner).first->second != owner) return false;
    }
    return true;
  }

 private:
  struct Owner {
    std::vector<std::string> names;  // Of the models around it, and last its own.
    Weights weights;
  };

  void enter(const Layer& layer, std::vector<std::string> names, const LayerOrder& order) {
    if (!seen_.insert(&layer.impl()).second) return;
    names.push_back(layer.name());
    if (const std::optional<Model> model = Model::from_layer(layer)) {
      has_thawed_in_frozen_ = has_thawed_in_frozen_ || order.has_thawed_inside(*model);
      for (const Layer& inner : order.layers(*model)) enter(inner, names, order);
    } else if (Weights weights = order.trainable_first(layer); !weights.empty()) {
      for (const Weight& weight : weights) owner_of_[&weight.state()] = owners_.size();
      by_last_part_[layer.name().substr(layer.name().rfind('/') + 1)].push_back(owners_.size());
      owners_.push_back({std::move(names), std::move(weights)});
    }
  }

  // The layer whose names match most of the scope. Null if none does, or several do equally.
  const Owner* find(const Scope& scope) const {
    const auto matched = [&](const std::string& name) {
      return scope.find("/" + name + "/") != std::string::npos ? name.size() + 1 : 0;
    };
    std::map<std::size_t, std::set<const Owner*>> by_length;
    for (const std::string& part : scope_parts(scope)) {
      if (!by_last_part_.contains(part)) continue;
      for (const std::size_t index : by_last_part_.at(part)) {
        const Owner& owner = owners_[index];
        std::size_t length = 0;
        for (const std::string& name : owner.names) length += matched(name);
        if (matched(owner.names.back()) != 0) by_length[length].insert(&owner);
      }
    }
    return !by_length.empty() && by_length.rbegin()->second.size() == 1 ? *by_length.rbegin()->second.begin() : nullptr;
  }

  std::vector<Owner> owners_;
  std::map<std::string, std::vector<std::size_t>> by_last_part_;  // A layer's name may hold slashes.
  std::map<const Variable::State*, std::size_t> owner_of_;
  std::set<const LayerImpl*> seen_;
  bool has_thawed_in_frozen_ = false;
};

}  // namespace

Weights weights_as_named(const Layer& layer, const std::string& group, const std::vector<std::string>& datasets,
                         const LayerOrder& order) {
  const WeightOwners owners(layer, order);
  if (owners.size() == 1) return order.trainable_first(layer);
  std::vector<Scope> scopes, plain_scopes;
  for (const std::string& dataset : datasets) {
    plain_scopes.push_back(without_numbers(scopes.emplace_back(scope_of(dataset, group))));
  }
  for (const auto* names : {&scopes, &plain_scopes}) {
    if (std::optional<Weights> weights = owners.named_by(*names)) return *weights;
  }

  // The model is frozen as it was when it was saved, or else it was then all frozen or all trainable.
  Weights statistics_last = order.weights(layer);
  std::ranges::stable_partition(statistics_last, &Weight::trainable);
  for (const Weights& weights : {order.trainable_first(layer), order.weights(layer), statistics_last}) {
    if (!owners.has_thawed_in_frozen() && owners.agrees(weights, scopes)) return weights;
  }
  reject(
      "the names in {}, such as {}, do not tell which layer of {} each weight is for; give the layers the file's names",
      group, datasets.front().substr(group.size() + 1), layer.name());
}

}  // namespace kerata::formats
