#include "tensor/ops/attention.h"

#include <cmath>
#include <limits>
#include <span>

#include "core/format.h"
#include "kerata/ops.h"
#include "tensor/composite.h"
#include "tensor/lowering.h"
#include "tensor/operation.h"

namespace kerata {

void list_options(auto& option, DotProductAttentionOptions& options) {
  option("bias", options.bias);
  option("mask", options.mask);
  option("scale", options.scale);
  option("is_causal", options.is_causal);
  option("attn_logits_soft_cap", options.attn_logits_soft_cap);
}

namespace tensor {
namespace {

// Finite, so that a step with no other score gives no NaN, and far enough from the end of the range to subtract from.
constexpr double kHiddenScore = -0.7 * std::numeric_limits<float>::max();

// The product of (batch..., heads, rows, n) and (batch..., fewer heads, n, columns). The heads that share a matrix
// stack their rows, so that it is not repeated.
Tensor product_by_heads(const Tensor& a, const Tensor& b) {
  const std::int64_t heads = b.shape()[-3];
  const Tensor stacked = reshape(a, a.shape().with(-3, heads).with(-2, a.shape()[-3] / heads * a.shape()[-2]));
  return reshape(matmul(stacked, b), a.shape().with(-1, b.shape()[-1]));
}

// The composite's operands after the query, the key and the value, and its options.
struct ScoreRule {
  ScoreRule(const Tensor& query, const DotProductAttentionOptions& options, Unattended unattended)
      : operands{options.bias.defined() ? cast(options.bias, DType::Float32) : zeros({}),
                 options.mask.defined() ? cast(options.mask, DType::Bool) : ones({}, DType::Bool),
                 options.scale.value_or(1 / std::sqrt(static_cast<double>(query.shape()[-1]))),
                 options.attn_logits_soft_cap.value_or(0)},
        is_causal(options.is_causal),
        is_capped(options.attn_logits_soft_cap.has_value()),
        gives_zeros(unattended == Unattended::Zeros) {}

  Tensor weights(const Tensor& query, const Tensor& key, std::span<const Tensor> in) const {
    const Tensor &bias = in[0], &mask = in[1], &scale = in[2], &cap = in[3];
    Tensor scores = product_by_heads(swapaxes(query * scale, -3, -2), swapaxes(swapaxes(key, -3, -2), -2, -1));
    if (is_capped) scores = cap * tanh(scores / cap);
    const Shape pairs = scores.shape().slice(-2);
    const Tensor counts = is_causal ? mask & (iota(pairs, 0) >= iota(pairs, 1)) : mask;
    const Tensor shares = softmax(where(counts, scores + bias, kHiddenScore));
    return gives_zeros ? where(counts, shares, 0) : shares;
  }

  Tensors operands;
  bool is_causal, is_capped, gives_zeros;
};

}  // namespace

Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, const DotProductAttentionOptions& options,
                 Unattended unattended) {
  const ScoreRule rule(query, options, unattended);
  Tensors operands{query, key, value};
  operands.insert(operands.end(), rule.operands.begin(), rule.operands.end());
  return composite({"attention", {rule.is_causal, rule.is_capped, rule.gives_zeros}}, operands, [&](const Tensors& in) {
    return Tensors{weighted_values(rule.weights(in[0], in[1], std::span(in).subspan(3)), in[2])};
  })[0];
}

Tensor attention_weights(const Tensor& query, const Tensor& key, const DotProductAttentionOptions& options,
                         Unattended unattended) {
  const ScoreRule rule(query, options, unattended);
  return rule.weights(query, key, rule.operands);
}

Tensor weighted_values(const Tensor& weights, const Tensor& value) {
  return swapaxes(product_by_heads(weights, swapaxes(value, -3, -2)), -3, -2);
}

}  // namespace tensor

Tensor dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                             const DotProductAttentionOptions& options) {
  KERATA_OPERATION("nn.DotProductAttention", dot_product_attention, query, key, value, options);
  const Shape &q = query.shape(), &k = key.shape(), &v = value.shape();
  if (q.rank() != 4 || k.rank() != 4 || v.rank() != 4 || k.slice(0, 3) != v.slice(0, 3) || q[0] != k[0] ||
      q[3] != k[3]) {
    reject(
        "expected a query (batch, T, N, depth), a key (batch, S, K, depth) and a value (batch, S, K, any), found {}, "
        "{} and {}",
        q, k, v);
  }
  if (k[2] == 0 || q[2] % k[2] != 0) reject("the query's {} heads must be a multiple of the key's {}", q[2], k[2]);
  if (const double cap = options.attn_logits_soft_cap.value_or(1); !(cap > 0)) {
    reject("attn_logits_soft_cap must be above 0, found {}", cap);
  }
  const Shape scores{q[0], q[2], q[1], k[1]};
  if (options.bias.defined()) with_context("bias", [&] { return broadcast_to(options.bias, scores); });
  if (options.mask.defined()) with_context("mask", [&] { return broadcast_to(options.mask, scores); });

  const auto wide = [](const Tensor& x) { return cast(x, DType::Float32); };
  return cast(tensor::attention(wide(query), wide(key), wide(value), options, tensor::Unattended::MeanOfValues),
              tensor::float_dtype(tensor::result_type({query, key, value})));
}

}  // namespace kerata
