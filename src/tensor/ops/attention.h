#pragma once

#include "kerata/ops/attention.h"

// Scaled dot-product attention on float32 operands of (batch..., steps, heads, depth), with any number of batch axes.
namespace kerata::tensor {

// What a step gets whose pairs are all masked.
enum class Unattended { MeanOfValues, Zeros };

// The tensors are broadcast to the weights, which are (batch..., heads, the query's steps, the key's steps).
struct AttentionRule {
  Tensor bias{};
  // A pair counts if all of these say so. Apart, they are often far smaller than together.
  Tensors masks{};
  std::optional<double> scale{}, cap{};
  bool is_causal = false;
  Unattended unattended = Unattended::MeanOfValues;
  // Dropout: the weights that stay, and what they are multiplied by.
  Tensor kept{};
  double kept_factor = 1;
};

// The whole of it as one composite, whose gradient is another.
Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, const AttentionRule& rule);

struct WeightedValues {
  Tensor output, weights;  // The weights are those before dropout.
};

// The same in plain ops, for a caller that needs the weights.
WeightedValues attention_with_weights(const Tensor& query, const Tensor& key, const Tensor& value,
                                      const AttentionRule& rule);

}  // namespace kerata::tensor
