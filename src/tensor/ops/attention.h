#pragma once

#include "kerata/ops/attention.h"

// Scaled dot-product attention on float32 operands of (batch..., steps, heads, depth), with any number of batch axes.
namespace kerata::tensor {

// What a step gets whose pairs are all masked.
enum class Unattended { MeanOfValues, Zeros };

// The whole of it, as one composite.
Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, const DotProductAttentionOptions& options,
                 Unattended unattended);

// Its two halves, for a caller that needs the weights: (batch..., heads, the query's steps, the key's steps).
Tensor attention_weights(const Tensor& query, const Tensor& key, const DotProductAttentionOptions& options,
                         Unattended unattended);
Tensor weighted_values(const Tensor& weights, const Tensor& value);

}  // namespace kerata::tensor
