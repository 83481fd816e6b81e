#include "kerata/model.h"

#include <algorithm>

#include <map>
#include "core/format.h"
#include "train/inherited_scale.h"
#include "train/model_impl.h"

namespace kerata {
namespace {

bool has_mixed_policy(const Layer& layer) {
  return layer.dtype_policy() == "mixed_bfloat16" ||
         std::ranges::any_of(layer.impl().sublayers(),
                             [](const auto& named) { return has_mixed_policy(named.second); });
}

void check_against_outputs(const CompileOptions& options, std::size_t outputs) {
  if (options.loss.size() > 1 && options.loss.size() != outputs) {
    reject("the model has {} output(s), but {} losses were given", outputs, options.loss.size());
  }
  if (!options.loss_weights.empty() && options.loss_weights.size() != outputs) {
    reject("the model has {} output(s), but {} loss_weights were given", outputs, options.loss_weights.size());
  }
  for (const auto* metrics : {&options.metrics, &options.weighted_metrics}) {
    for (const Metric& metric : *metrics) {
      if (static_cast<std::size_t>(metric.output().value_or(0)) >= outputs) {
        reject("the metric {} is for output {}, but the model has {}", metric.name(), *metric.output(), outputs);
      }
    }
  }
}

std::vector<std::string> end_names(const Symbols& ends, const std::vector<std::string>& keys) {
  if (!keys.empty()) return keys;
  std::vector<std::string> names;
  std::map<std::string, int> counts;
  for (const Symbol& end : ends) {
    const std::string& name = end.source().layer.name();
    const int earlier = counts[name]++;
    names.push_back(earlier == 0 ? name : fmt::format("{}_{}", name, earlier));
  }
  return names;
}

}  // namespace

Model::Model(std::shared_ptr<ModelImpl> impl, const ModelOptions& options)
    : Layer(std::move(impl), LayerOptions{.name = options.name}) {
  random_state();  // Drawn now, so that the seed does not depend on what is made before the first step.
}

Model::Model(const Ends& inputs, const Ends& outputs, const ModelOptions& options)
    : Model(std::make_shared<ModelImpl>(train::Network(inputs, outputs)), options) {
  train::inherit_input_scales(model());
}

std::optional<Model> Model::from_layer(const Layer& layer) {
  if (dynamic_cast<const ModelImpl*>(&layer.impl()) == nullptr) return std::nullopt;
  Model model;
  static_cast<Layer&>(model) = layer;
  return model;
}

ModelImpl& Model::model() const { return ModelImpl::of(*this); }

void Model::compile(const CompileOptions& options) {
  with_context("compile", [&] { check_against_outputs(options, std::max<std::size_t>(outputs().size(), 1)); });
  model().compiled = options;
  model().steps.clear();
}

const std::optional<CompileOptions>& Model::compile_options() const { return model().compiled; }

std::vector<std::string> Model::input_names() const { return end_names(inputs(), model().input_keys); }

std::vector<std::string> Model::output_names() const { return end_names(outputs(), model().output_keys); }

Optimizer Model::optimizer() const {
  if (!compile_options()) reject("the model \"{}\" has no optimizer: call compile() first", name());
  return compile_options()->optimizer;
}

Model& Model::to(const Strategy& strategy) {
  if (strategy.placement() != placement()) model().steps.clear();
  model().placement = strategy.placement();
  return *this;
}

const Placement& Model::placement() const { return model().placement; }

Precision Model::precision() const {
  return model().precision.value_or(has_mixed_policy(*this) ? Precision::BF16 : Precision::F32);
}

Model& Model::set_precision(Precision wanted) {
  if (wanted != precision()) model().steps.clear();
  model().precision = wanted;
  return *this;
}

Compilations Model::compilations() const { return model().compilations; }

std::vector<Layer> Model::layers() const { return model().layers(); }

Layer Model::get_layer(std::string_view wanted) const {
  std::vector<std::string> names;
  for (const Layer& layer : model().layers()) {
    if (layer.name() == wanted) return layer;
    names.push_back(layer.name());
  }
  reject("the model \"{}\" has no layer \"{}\"; its layers are {}", name(), wanted, join(names));
}

const Symbols& Model::inputs() const { return model().network().inputs(); }

const Symbols& Model::outputs() const { return model().network().outputs(); }

std::vector<const Connection*> Model::connections() const { return model().network().connections(); }

Sequential::Sequential(const std::vector<Item>& items, const ModelOptions& options)
    : Model(std::make_shared<ModelImpl>(), options) {
  for (const Item& item : items) add(item);
}

void Sequential::add(const Item& item) {
  if (!item.input) return model().push(item.layer);
  if (!inputs().empty() || !layers().empty()) reject("a Sequential has one Input, and it comes first");
  model().start_from(*item.input);
}

}  // namespace kerata
