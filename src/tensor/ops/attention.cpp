#include "tensor/ops/attention.h"

#include <cmath>
#include <span>

#include "core/format.h"
#include "graph/attention.h"
#include "graph/gradient.h"
#include "kerata/ops.h"
#include "tensor/bodies.h"
#include "tensor/composite.h"
#include "tensor/eager.h"
#include "tensor/lowering.h"
#include "tensor/operation.h"
#include "tensor/ops/softmax.h"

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

namespace at = graph::attention;

// The product of (batch..., heads, rows, n) and (batch..., fewer heads, n, columns). The heads that share a matrix
// stack their rows, so that it is not repeated.
Tensor product_by_heads(const Tensor& a, const Tensor& b) {
  const std::int64_t heads = b.shape()[-3];
  const Tensor stacked = reshape(a, a.shape().with(-3, heads).with(-2, a.shape()[-3] / heads * a.shape()[-2]));
  return reshape(matmul(stacked, b), a.shape().with(-1, b.shape()[-1]));
}

Tensors attention_operands(const Tensor& query, const Tensor& key, const Tensor& value, const AttentionRule& rule) {
  const Shape& q = query.shape();
  const Shape pairs = q.slice(0, -3) + Shape{q[-2], q[-3], key.shape()[-3]};
  Tensors operands{query,
                   key,
                   value,
                   rule.bias.defined() ? broadcast_to(cast(rule.bias, DType::Float32), pairs) : zeros(pairs),
                   rule.scale.value_or(1 / std::sqrt(static_cast<double>(q[-1]))),
                   rule.cap.value_or(0),
                   rule.kept.defined() ? broadcast_to(rule.kept, pairs) : ones(pairs, DType::Bool),
                   rule.kept_factor};
  operands.reserve(operands.size() + rule.masks.size());
  for (const Tensor& mask : rule.masks) operands.push_back(broadcast_to(cast(mask, DType::Bool), pairs));
  return operands;
}

struct PlainAttention {
  PlainAttention(std::span<const Tensor> in, const AttentionRule& rule)
      : scores(product_by_heads(swapaxes(in[at::kQuery] * in[at::kScale], -3, -2),
                                swapaxes(swapaxes(in[at::kKey], -3, -2), -2, -1))) {
    if (rule.cap) scores = in[at::kCap] * tanh(scores / in[at::kCap]);
    const Shape pairs = scores.shape().slice(-2);
    Tensor counts = rule.is_causal ? iota(pairs, 0) >= iota(pairs, 1) : ones({}, DType::Bool);
    for (const Tensor& mask : in.subspan(at::kFirstMask)) counts = counts & mask;
    scores = where(counts, scores + in[at::kBias], at::kHiddenScore);
    weights = softmax(scores);
    if (rule.unattended == Unattended::Zeros) weights = where(counts, weights, 0);
    const Tensor thinned = where(in[at::kKept], weights * in[at::kKeptFactor], 0);
    output = swapaxes(product_by_heads(thinned, swapaxes(in[at::kValue], -3, -2)), -3, -2);
  }

  Tensor scores, weights, output;
};

// Where both composites are inlined, what this computes again is merged with the forward pass.
Tensors plain_attention_gradient(const Tensors& all, const AttentionRule& rule) {
  const Tensors in(all.begin() + at::kFirstOperand, all.end());
  const Tensors wanted(in.begin(), in.begin() + (rule.bias.defined() ? at::kBias : at::kValue) + 1);
  const Tensor output = PlainAttention(in, rule).output;
  return tensors_of(graph::backpropagate(nodes_of({output}), nodes_of({all[at::kOutputGradient]}), nodes_of(wanted)));
}

}  // namespace

Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, const AttentionRule& rule) {
  const graph::Sizes options{rule.is_causal, rule.cap.has_value(), rule.unattended == Unattended::Zeros};
  const auto plain = [&](const Tensors& in) {
    const PlainAttention all(in, rule);
    const Tensor totals = SoftmaxTerms(all.scores, {all.scores.rank() - 1}).total;
    return Tensors{all.output, all.scores.shape().elements() == 0 ? totals : max(all.scores, -1, true), totals};
  };
  const auto gradient = [&](const Tensors& in, Tensors given, const Tensors& g) {
    given.push_back(g[0]);
    given.insert(given.end(), in.begin(), in.end());
    Tensors found = composite({at::kGradientName, options}, given,
                              [&](const Tensors& all) { return plain_attention_gradient(all, rule); });
    found.resize(in.size());
    return found;
  };
  // Outside a trace, the broadcasts among the operands would be stored.
  return evaluate([&] {
    return Tensors{composite({at::kName, options}, attention_operands(query, key, value, rule), plain, gradient)[0]};
  })[0];
}

WeightedValues attention_with_weights(const Tensor& query, const Tensor& key, const Tensor& value,
                                      const AttentionRule& rule) {
  const Tensors both = evaluate([&] {
    const PlainAttention all(attention_operands(query, key, value, rule), rule);
    return Tensors{all.output, all.weights};
  });
  return {both[0], both[1]};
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

  const tensor::AttentionRule rule{.bias = options.bias,
                                   .masks = options.mask.defined() ? Tensors{options.mask} : Tensors{},
                                   .scale = options.scale,
                                   .cap = options.attn_logits_soft_cap,
                                   .is_causal = options.is_causal};
  const auto wide = [](const Tensor& x) { return cast(x, DType::Float32); };
  return cast(tensor::attention(wide(query), wide(key), wide(value), rule),
              tensor::float_dtype(tensor::result_type({query, key, value})));
}

}  // namespace kerata
