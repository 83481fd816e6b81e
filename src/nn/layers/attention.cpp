#include "nn/layers/attention.h"

#include <cmath>

#include "core/axes.h"
#include "nn/layers/checks.h"
#include "nn/layers/computations.h"

namespace kerata {

AttentionResult attend(const Tensor& query, const Tensor& key, const Tensor& value, const AttentionOptions& options) {
  // Each operand becomes a stack of matrices, with a row for each position.
  const Axes outer_axes = other_axes(query.shape().slice(0, query.rank() - 1), options.axes);
  const Shape outer = sizes_along(query.shape(), outer_axes);
  if (sizes_along(key.shape(), outer_axes) != outer) {
    reject("expected a query and a value with equal sizes outside attention_axes, found {} and {}", outer,
           sizes_along(key.shape(), outer_axes));
  }
  Axes order = outer_axes;
  order.insert(order.end(), options.axes.begin(), options.axes.end());
  order.push_back(query.rank() - 1);
  const auto matrices = [&](const Tensor& x) { return reshape(transpose(x, order), outer + Shape{-1, x.shape()[-1]}); };

  Axes swap_last = other_axes(outer + Shape{1, 1}, {});
  std::swap(swap_last[outer.rank()], swap_last[outer.rank() + 1]);
  const double scale = 1 / std::sqrt(static_cast<double>(query.shape()[-1]));
  Tensor scores = matmul(matrices(query * scale), transpose(matrices(key), swap_last));

  const Shape positions = sizes_along(query.shape(), options.axes);
  const Shape pairs = outer + positions + sizes_along(key.shape(), options.axes);
  if (options.mask.defined()) {
    // A mask's missing axes are those just before the pairs', which puts (batch, query, key) around the heads.
    Tensor mask = options.mask;
    const int pair_axes = 2 * positions.rank();
    while (mask.rank() < pairs.rank()) mask = expand_dims(mask, std::max(mask.rank() - pair_axes, 0));
    mask = reshape(with_context("attention_mask", [&] { return broadcast_to(mask, pairs); }), scores.shape());
    scores = softmax(where(mask, scores, kMaskedScore));
    if (options.zero_when_all_masked) scores = where(mask, scores, 0.0);
  } else {
    scores = softmax(scores);
  }

  const Tensor mixed = matmul(options.dropout ? options.dropout(scores) : scores, matrices(value));
  Axes inverse(order.size());
  for (std::size_t i = 0; i < order.size(); ++i) inverse[order[i]] = static_cast<int>(i);
  return {transpose(reshape(mixed, outer + positions + Shape{value.shape()[-1]}), inverse), reshape(scores, pairs)};
}

}  // namespace kerata
