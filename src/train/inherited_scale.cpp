#include "train/inherited_scale.h"

#include <algorithm>
#include <set>

#include "nn/input_layer.h"
#include "train/model_impl.h"

namespace kerata::train {
namespace {

// A layer that is the first to work on an input's values, and which of its own inputs they are.
struct FirstUse {
  const LayerImpl* layer;
  std::size_t position;

  bool operator==(const FirstUse&) const = default;
};

bool only_moves_values(const Layer& layer) {
  if (const auto* nested = dynamic_cast<const ModelImpl*>(&layer.impl()))
    return std::ranges::all_of(nested->layers(), only_moves_values);
  static const std::set<std::string> kClasses{
      "InputLayer",     "Identity",   "Flatten",    "Reshape",           "Permute",       "Resizing",
      "CenterCrop",     "Cropping1D", "Cropping2D", "ZeroPadding1D",     "ZeroPadding2D", "UpSampling2D",
      "RandomRotation", "RandomFlip", "RandomZoom", "RandomTranslation", "RandomCrop",    "Dropout"};
  return kClasses.contains(layer.class_name());
}

std::vector<FirstUse> first_uses(const ModelImpl& model, std::size_t input) {
  std::set<const Connection*> untouched{&model.network().inputs().at(input).source()};
  std::vector<FirstUse> uses;
  for (const Connection* connection : model.network().connections()) {
    for (std::size_t position = 0; position < connection->inputs.size(); ++position) {
      if (!untouched.contains(&connection->inputs[position].source())) continue;
      if (only_moves_values(connection->layer)) {
        untouched.insert(connection);
      } else {
        uses.push_back({&connection->layer.impl(), position});
      }
    }
  }
  return uses;
}

std::optional<InputScale> scale_expected_by(const FirstUse& use, const nn::InputLayer* start) {
  if (const auto* nested = dynamic_cast<const ModelImpl*>(use.layer)) {
    if (const auto found = nested->input_scales.find(use.position); found != nested->input_scales.end())
      return found->second;
  }
  if (start == nullptr) return std::nullopt;
  for (const auto& known : start->models) {
    const auto other = std::static_pointer_cast<const ModelImpl>(known.lock());
    if (!other) continue;
    for (const auto& [input, scale] : other->input_scales) {
      const bool starts_there = &other->network().inputs().at(input).source().layer.impl() == start;
      if (starts_there && std::ranges::count(first_uses(*other, input), use) > 0) return scale;
    }
  }
  return std::nullopt;
}

}  // namespace

bool uses_input(const ModelImpl& model, std::size_t input) { return !first_uses(model, input).empty(); }

void inherit_input_scales(ModelImpl& model) {
  const Symbols& inputs = model.network().inputs();
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    if (!is_float(inputs[input].dtype())) continue;
    auto* start = dynamic_cast<nn::InputLayer*>(&inputs[input].source().layer.impl());
    // Layers beside those that expect a scale have learned nothing yet, and take what they are given.
    for (const FirstUse& use : first_uses(model, input)) {
      if (const std::optional<InputScale> scale = scale_expected_by(use, start))
        model.input_scales.emplace(input, *scale);
    }
    if (start == nullptr) continue;
    std::erase_if(start->models, [&](const auto& known) { return known.expired() || known.lock().get() == &model; });
    start->models.push_back(model.weak_from_this());
  }
}

}  // namespace kerata::train
