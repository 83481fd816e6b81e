#include "train/model_impl.h"

#include "core/format.h"
#include "train/inherited_scale.h"

namespace kerata {
namespace {

// The input that a Sequential's first layer implies, if any.
std::optional<Symbol> implied_input(const Layer& first) {
  if (first.declared_input_shape().rank() > 0) return Input(first.declared_input_shape());
  const std::optional<Model> nested = Model::from_layer(first);
  if (!nested || nested->inputs().size() != 1) return std::nullopt;
  return Input(nested->inputs()[0].shape().slice(1), {.dtype = nested->inputs()[0].dtype()});
}

}  // namespace

void ModelImpl::build(const Shapes& inputs, const Arguments& /*arguments*/) {
  if (!network_.inputs().empty()) return;
  if (inputs.size() != 1) reject("a Sequential takes one input, found {}", inputs.size());
  start_from(Input(inputs.front().slice(1)));
}

Tensors ModelImpl::call(const Tensors& inputs, Call& call) const { return network_.run(inputs, call); }

std::vector<std::pair<std::string, Layer>> ModelImpl::sublayers() const {
  std::vector<std::pair<std::string, Layer>> named;
  for (const Layer& layer : layers()) named.emplace_back("layers", layer);
  return named;
}

std::optional<std::int64_t> ModelImpl::index_range_of(std::size_t input) const {
  for (const Connection* connection : network_.connections()) {
    if (connection->inputs.empty() || &connection->inputs[0].source() != &network_.inputs().at(input).source())
      continue;
    if (const auto range = connection->layer.impl().index_range()) return range;
  }
  return std::nullopt;
}

void ModelImpl::push(const Layer& layer) {
  if (network_.inputs().empty() && stack_->empty()) {
    if (const std::optional<Symbol> input = implied_input(layer)) start_from(*input);
  }
  if (!network_.inputs().empty()) {
    const bool was_used = train::uses_input(*this, 0);
    network_ = train::Network(network_.inputs(), {layer(network_.outputs()[0])});
    if (!was_used) train::inherit_input_scales(*this);
  }
  stack_->push_back(layer);
  steps.clear();
}

void ModelImpl::start_from(const Symbol& input) {
  Symbol output = input;
  for (const Layer& layer : *stack_) output = layer(output);
  network_ = train::Network({input}, {output});
  train::inherit_input_scales(*this);
}

}  // namespace kerata
