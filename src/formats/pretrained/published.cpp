#include <algorithm>
#include "core/format.h"
#include "core/mapped_file.h"
#include "formats/pretrained/families.h"
#include "kerata/family.h"
#include "kerata/layers.h"
#include "kerata/ops.h"

namespace kerata {
namespace {

Array in_order(const Array& array, const Axes& axes) {
  const DeviceScope host{Placement()};
  return transpose(Tensor(array), axes).to_array();
}

}  // namespace

std::string formats::layer_name(std::string module) {
  std::ranges::replace(module, '.', '_');
  return module;
}

Symbol formats::with_weights(const Layer& layer, const Symbol& x, const Arrays& weights) {
  Symbol y = layer(x);
  layer.set_weights(weights);
  return y;
}

Published::Published(Config config, std::map<std::string, Array> weights, bool dropout)
    : config_(std::move(config)), weights_(std::move(weights)), has_dropout_(dropout) {}

std::int64_t Published::size(std::string_view key, std::optional<std::int64_t> otherwise) const {
  const Config* found = config_.find(key);
  if (otherwise && (found == nullptr || found->is_null())) return *otherwise;
  if (found == nullptr || !found->is_integer() || found->as_integer() < 1 || found->as_integer() > INT32_MAX / 4) {
    reject("its config.json needs a size for {}", key);
  }
  return found->as_integer();
}

double Published::number(std::string_view key, double otherwise) const {
  const Config* found = config_.find(key);
  return found == nullptr || found->is_null() ? otherwise : with_context(key, [&] { return found->as_number(); });
}

void Published::expect(std::string_view key, const Config& value) const {
  const Config* found = config_.find(key);
  if (found != nullptr && *found != value)
    reject("its {} is {}, but Kerata has only {}", key, found->dump(), value.dump());
}

Symbol Published::activate(const Symbol& x, std::string_view key, const char* otherwise) const {
  const std::string name = config_.find(key) != nullptr ? config_.at(key).as_string() : otherwise;
  if (name == "gelu_new" || name == "gelu_pytorch_tanh") return gelu(x, true);
  if (name != "gelu" && name != "relu" && name != "silu" && name != "tanh")
    reject("Kerata lacks its {}, {}", key, name);
  return Activation(name)(x);
}

const Array* Published::find(const std::string& name) const {
  std::vector<std::string> spellings{name};
  if (name.ends_with("LayerNorm.weight")) spellings.push_back(name.substr(0, name.rfind('.')) + ".gamma");
  if (name.ends_with("LayerNorm.bias")) spellings.push_back(name.substr(0, name.rfind('.')) + ".beta");
  for (const std::string& prefix :
       {std::string(), config_.at("model_type").as_string() + ".", std::string("transformer.")}) {
    for (const std::string& spelling : spellings) {
      if (const auto found = weights_.find(prefix + spelling); found != weights_.end()) return &found->second;
    }
  }
  return nullptr;
}

Array Published::weight(const std::string& name, const Shape& shape) const {
  const Array* found = find(name);
  if (found == nullptr) reject("it lacks the weight {}", name);
  if (found->shape() != shape || !is_float(found->dtype())) {
    reject("its weight {} is {} {}, but its config.json calls for floats of shape {}", name, found->dtype(),
           found->shape(), shape);
  }
  Array copy = found->astype(DType::Float32);
  copy.mutable_bytes();  // The model must not depend on a file in a cache.
  expect_file_unchanged(found->bytes().data());
  return copy;
}

Arrays Published::linear(const std::string& name, std::int64_t inputs, std::int64_t units) const {
  return {in_order(weight(name + ".weight", {units, inputs}), {1, 0}), weight(name + ".bias", {units})};
}

Arrays Published::linears(const std::vector<std::string>& names, std::int64_t width) const {
  Arrays all;
  for (const std::string& name : names) std::ranges::move(linear(name, width, width), std::back_inserter(all));
  return all;
}

Symbol Published::dense(const Symbol& x, const std::string& name, std::int64_t units) const {
  return formats::with_weights(Dense(units, {.name = formats::layer_name(name)}), x,
                               linear(name, x.shape()[-1], units));
}

Symbol Published::embedding(const Symbol& ids, const std::string& name, std::int64_t count, std::int64_t width) const {
  return formats::with_weights(Embedding(count, width, {.name = formats::layer_name(name)}), ids,
                               weight(name + ".weight", {count, width}));
}

Symbol Published::layer_norm(const Symbol& x, const std::string& name, double epsilon) const {
  const Shape shape{x.shape()[-1]};
  return formats::with_weights(LayerNormalization({.epsilon = epsilon, .name = formats::layer_name(name)}), x,
                               {weight(name + ".weight", shape), weight(name + ".bias", shape)});
}

Symbol Published::convolution(const Symbol& x, const std::string& name, std::int64_t filters, std::int64_t size,
                              std::int64_t stride) const {
  Arrays weights = in_order(weight(name + ".weight", {filters, x.shape()[-1], size, size}), {2, 3, 1, 0});
  if (has(name + ".bias")) weights.push_back(weight(name + ".bias", {filters}));
  return formats::with_weights(
      Conv2D(filters, size, {.strides = stride, .use_bias = weights.size() == 2, .name = formats::layer_name(name)}), x,
      weights);
}

Symbol Published::self_attention(const Symbol& x, const std::string& name, const Attention& attention) {
  const std::int64_t width = x.shape()[-1];
  if (width % attention.heads != 0) reject("{} heads do not divide its width of {}", attention.heads, width);
  const MultiHeadAttention layer(attention.heads, width / attention.heads,
                                 {.dropout = attention.dropout, .name = formats::layer_name(name)});
  Symbols inputs{x, x};
  Arguments arguments;
  if (attention.is_causal) arguments.values.set("use_causal_mask", true);
  if (attention.mask) {
    inputs.emplace_back(expand_dims(*attention.mask, 1));
    arguments.keywords = {"attention_mask"};
  }
  Symbol y = layer(inputs, arguments);
  Arrays weights;
  for (const Weight& weight : layer.weights())
    weights.push_back(attention.weights.at(weights.size()).reshape(weight.shape()));
  layer.set_weights(weights);
  return y;
}

Symbol Published::positions(const Symbol& steps) { return cumsum(ones_like(steps, DType::Int32), 1) - 1; }

}  // namespace kerata
