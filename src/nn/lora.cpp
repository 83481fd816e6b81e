#include "nn/lora.h"

#include <algorithm>
#include <cmath>

#include "kerata/seed.h"
#include "nn/layer_context.h"
#include "nn/layers/checks.h"
#include "tensor/ops/gathers.h"

namespace kerata {

void Lora::describe(Fields& fields) {
  if (fields.reading() || rank_) {
    fields("lora_rank", rank_);
    if (fields.reading() || alpha_) fields("lora_alpha", alpha_);
    if (fields.reading() && rank_ == 0) rank_.reset();
  }
  fields.fixed("quantization_config", {});
}

void Lora::check() const {
  expect_size("lora_rank", rank_.value_or(1));
  if (alpha_ && !std::isfinite(*alpha_)) reject("lora_alpha must be finite, found {}", *alpha_);
}

void Lora::build(LayerImpl& layer, const Weight& kernel) {
  kernel_ = kernel;
  a_ = b_ = {};
  if (rank_) add_adapters(layer, {});
}

void Lora::enable(LayerImpl& layer, std::int64_t rank, const LoraOptions& options) {
  Lora(rank, options.lora_alpha).check();
  if (!options.a_initializer || !options.b_initializer) reject("LoRA needs an a_initializer and a b_initializer");
  if (!is_enabled()) {
    Lora enabled(rank, options.lora_alpha);
    enabled.kernel_ = kernel_;
    enabled.add_adapters(layer, options);
    *this = std::move(enabled);
    return;
  }
  // Compiled steps hold the two variables and the scale.
  if (rank != rank_ || options.lora_alpha.value_or(alpha_.value_or(rank)) != alpha_.value_or(rank)) {
    reject("LoRA is enabled already, with rank {} and lora_alpha {}, which cannot change", *rank_,
           alpha_.value_or(*rank_));
  }
  kernel_.assign(value());
  a_.assign(options.a_initializer.impl().call(a_.shape(), next_seed()));
  b_.assign(options.b_initializer.impl().call(b_.shape(), next_seed()));
}

void Lora::add_adapters(LayerImpl& layer, const LoraOptions& options) {
  if (kernel_.constraint()) reject("LoRA cannot be used on {}, since that has a constraint", kernel_.name());
  const Shape& shape = kernel_.shape();
  const std::string stem = "lora_" + kernel_.name().substr(kernel_.name().rfind('/') + 1);
  a_ = layer.add_weight(stem + "_a", shape.with(-1, *rank_), {options.a_initializer, kernel_.regularizer()});
  b_ = layer.add_weight(stem + "_b", {*rank_, shape[-1]}, {options.b_initializer, kernel_.regularizer()});
  kernel_ = Weight(kernel_, kernel_.regularizer(), {}, false);
  std::ranges::replace_if(layer.weights_, [&](const Weight& weight) { return weight.is(kernel_); }, kernel_);
}

double Lora::scale() const { return alpha_ ? *alpha_ / static_cast<double>(*rank_) : 1; }

Tensor Lora::value() const { return is_enabled() ? kernel_ + matmul(a_, scale() * b_) : kernel_.value(); }

Tensor Lora::rows(const Tensor& indices) const {
  const Tensor plain = tensor::take_clamped(kernel_, indices);
  return is_enabled() ? plain + matmul(tensor::take_clamped(a_, indices), scale() * b_) : plain;
}

void Layer::enable_lora(std::int64_t rank, const LoraOptions& options) const {
  nn::in_layer(*this, [&] {
    Lora* lora = impl().lora();
    if (lora == nullptr) reject("only Dense, EinsumDense, Embedding and Conv1D, Conv2D and Conv3D take LoRA");
    if (!built_for()) reject("LoRA needs the layer's weights; build the layer first, or give it lora_rank");
    lora->enable(impl(), rank, options);
  });
}

}  // namespace kerata
