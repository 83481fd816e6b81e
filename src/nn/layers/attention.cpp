#include "nn/layers/attention.h"

#include "core/axes.h"
#include "nn/layers/checks.h"

namespace kerata {

AttentionResult attend(const Tensor& query, const Tensor& key, const Tensor& value, const AttendOptions& options) {
  const int heads_axis = query.rank() - 2;
  Axes order = other_axes(query.shape().slice(0, heads_axis), options.axes);
  const Shape outer = sizes_along(query.shape(), order), heads{query.shape()[heads_axis]};
  if (sizes_along(key.shape(), order) != outer) {
    reject("expected a query and a value with equal sizes outside attention_axes, found {} and {}", outer,
           sizes_along(key.shape(), order));
  }
  // The positions along all of `axes` become one axis of steps.
  order.insert(order.end(), options.axes.begin(), options.axes.end());
  order.insert(order.end(), {heads_axis, heads_axis + 1});
  const auto in_steps = [&](const Tensor& x) {
    return reshape(transpose(x, order), outer + Shape{-1} + x.shape().slice(-2));
  };
  const auto in_place = [&](const Tensor& mixed) {
    const Shape turned = sizes_along(query.shape().with(-1, value.shape()[-1]), order);
    return moveaxis(reshape(mixed, turned), AxisList().resolve(turned), order);
  };

  const Shape from = sizes_along(query.shape(), options.axes), to = sizes_along(key.shape(), options.axes);
  const Shape pairs = outer + heads + from + to;
  const Shape flat_pairs = outer + heads + Shape{from.elements(), to.elements()};
  tensor::AttentionRule rule{.masks = options.masks, .is_causal = options.is_causal, .unattended = options.unattended};
  for (Tensor& mask : rule.masks) {
    // A mask's missing axes are those just before the pairs', which puts (batch, query, key) around the heads.
    while (mask.rank() < pairs.rank()) mask = expand_dims(mask, std::max(mask.rank() - 2 * from.rank(), 0));
    const Tensor whole = with_context("attention_mask", [&] { return broadcast_to(mask, pairs); });
    if (from.rank() > 1) mask = reshape(whole, flat_pairs);
  }
  if (options.dropout > 0) {
    rule.kept = options.noise(flat_pairs) >= options.dropout;
    rule.kept_factor = options.dropout < 1 ? 1 / (1 - options.dropout) : 0;
  }

  if (!options.gives_scores)
    return {in_place(tensor::attention(in_steps(query), in_steps(key), in_steps(value), rule))};
  const auto [output, scores] = tensor::attention_with_weights(in_steps(query), in_steps(key), in_steps(value), rule);
  return {in_place(output), reshape(scores, pairs)};
}

}  // namespace kerata
