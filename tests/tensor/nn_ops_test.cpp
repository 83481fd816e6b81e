#include "kerata/function.h"
#include "kerata/ops.h"
#include "support/testing.h"

// What Keras on a CPU cannot be asked.
namespace kerata::test {
namespace {

double distance(const Tensor& actual, const Tensor& expected) {
  return relative_error(actual.to_array(), expected.to_array());
}

TEST(NnOps, ClosedFormGradientsHaveTheRightGradientsToo) {
  using OfRows = std::function<Tensor(const Tensor&)>;
  const Tensor x = random_array({3, 4}, 1, -3, 3), weights = random_array({3, 4}, 2), labels = arange(3);
  const auto shares = [](const Tensor& v) { return exp(v) / sum(exp(v), -1, true); };
  const auto unit = [](const Tensor& v, int axis) { return v / sqrt(mean(square(v), axis, true) + 0.1); };
  const auto by_batch = [](const Tensor& v) {
    const auto [center, variance] = moments(v, 0);
    return batch_normalization(v, center, variance, 1, {}, {}, 0.1);
  };
  const std::vector<std::pair<OfRows, OfRows>> cases = {
      {[](const Tensor& v) { return softmax(v); }, shares},
      {[](const Tensor& v) { return log_softmax(v); }, [&](const Tensor& v) { return log(shares(v)); }},
      {[](const Tensor& v) { return rms_normalization(v, {}, -1, 0.1); }, [&](const Tensor& v) { return unit(v, -1); }},
      {[](const Tensor& v) { return layer_normalization(v, {}, {}, -1, 0.1); },
       [&](const Tensor& v) { return unit(v - mean(v, -1, true), -1); }},
      {by_batch, [&](const Tensor& v) { return unit(v - mean(v, 0, true), 0); }},
      {[&](const Tensor& v) { return expand_dims(sparse_categorical_crossentropy(labels, v, true), 1); },
       [&](const Tensor& v) { return -sum(one_hot(labels, 4) * log(shares(v)), 1, true); }},
  };
  const auto penalty_gradient = [&](const OfRows& f) {
    const auto total = [&](const Tensor& v) { return sum(square(f(v)) * weights); };
    return grad([&](const Tensor& v) { return sum(square(grad(total)(v))); })(x);
  };
  for (std::size_t i = 0; i < cases.size(); ++i) {
    EXPECT_LT(distance(penalty_gradient(cases[i].first), penalty_gradient(cases[i].second)), 1e-5) << i;
  }
}

TEST(NnOps, AttentionCapsItsScoresBeforeTheBias) {
  const Tensor q = random_array({3, 4}, 1, -3, 3), k = random_array({5, 4}, 2, -3, 3), v = random_array({5, 2}, 3);
  const Tensor bias = random_array({3, 5}, 4);
  const auto one_head = [](const Tensor& x) { return expand_dims(x, {0, 2}); };
  const Tensor expected = matmul(softmax(1.5 * tanh(matmul(q, transpose(k)) / 2 / 1.5) + bias), v);
  const DotProductAttentionOptions options{.bias = bias, .attn_logits_soft_cap = 1.5};
  EXPECT_LT(distance(dot_product_attention(one_head(q), one_head(k), one_head(v), options), one_head(expected)), 1e-6);
}

TEST(NnOps, ABeamThatHoldsEveryPathAgreesWithTheLoss) {
  const Tensor logits = random_array({1, 3, 3}, 1, -2, 2), steps = full({1}, 3, DType::Int32);
  // Two labels in three steps give 9 sequences, so the tenth path is none.
  const auto [labels, scores] =
      ctc_decode(logits, steps, {.strategy = CtcStrategy::BeamSearch, .beam_width = 12, .top_paths = 10});
  EXPECT_NEAR(sum(exp(scores)).item(), 1, 1e-5);
  EXPECT_EQ(max(slice(labels, 0, 9, 10)).item(), -1);
  const Tensor targets = squeeze(slice(labels, 0, 0, 9), 1);
  const Tensor losses =
      ctc_loss(targets, broadcast_to(logits, {9, 3, 3}), sum(targets >= 0, 1), broadcast_to(steps, {9}));
  EXPECT_LT(distance(-losses, ravel(slice(scores, 1, 0, 9))), 1e-5);
}

TEST(NnOps, PoolsWithNoStridesHaveWindowsThatTouch) {
  const Tensor row = reshape(arange(7), {1, 7, 1});
  EXPECT_EQ(max_pool(row, 3).to_array(), Array({1, 2, 1}, {2, 5}));
  EXPECT_EQ(average_pool(row, 3).to_array(), Array({1, 2, 1}, {1, 4}));
}

TEST(NnOps, HardTanhOfUnsignedNumbersDoesNotWrap) {
  EXPECT_EQ(hard_tanh(arange(3, DType::UInt8)).to_array(), Array({3}, {0, 1, 1}).astype(DType::UInt8));
}

TEST(NnOps, FoldFillsItsWholeOutput) {
  const Tensor covered = fold(ones({1, 4, 1}), 3, 2, 1, 0, 2);
  EXPECT_EQ(covered.to_array(), Array({1, 1, 3, 3}, {1, 1, 0, 1, 1, 0, 0, 0, 0}));
}

}  // namespace
}  // namespace kerata::test
