#include "kerata/kerata.h"
#include "support/testing.h"
#include "tensor/batch_share.h"

// Random draws, and the operations on images and signals, give on several replicas what they give on one.
namespace kerata::test {
namespace {

Strategy three_replicas() { return Strategy(ClusterResolver("xla-cpu"), 3); }

using Noise = std::function<Tensor(const Shape&, Call&)>;

struct NoisyLayer : UnaryLayer {
  explicit NoisyLayer(Noise noise) : noise(std::move(noise)) {}
  Tensor call(const Tensor& x, Call& call) const override { return x + noise(x.shape(), call); }
  Noise noise;
};

// What a fit with a short last batch makes of the weights.
Arrays fitted_with(const Strategy& strategy, const Noise& noise) {
  set_random_seed(1);
  Sequential model{Input({3}), make_layer<NoisyLayer>(noise), Dense(2)};
  model.to(strategy).compile({.optimizer = "sgd", .loss = "mse"});
  const Arrays before = model.get_weights();
  model.fit(random_array({11, 3}, 1), random_array({11, 2}, 2), {.batch_size = 7, .verbose = 0});
  return change(before, model.get_weights());
}

TEST(RandomOnReplicas, ALayerDrawsWhatItDoesOnOne) {
  const Noise plain = [](const Shape& shape, Call& call) { return random::normal(shape, {.seed = call.seed()}); };
  const Noise marked = [](const Shape& shape, Call& call) {
    return random::normal(shape, {.seed = random::per_row(call.seed())});
  };
  const Arrays expected = fitted_with(Strategy(Placement()), plain);
  for (const Noise& noise : {plain, marked}) {
    EXPECT_LT(relative_error(fitted_with(three_replicas(), noise), expected), kChangeTolerance);
  }
}

TEST(RandomOnReplicas, AStepOfOnesOwnMustSayWhetherItDrawsRows) {
  const Strategy strategy = three_replicas();
  const auto drawn = [&](const random::Seed& seed) {
    const auto step = function([&](const Tensor& x) { return random::uniform(x.shape(), {.seed = seed}); });
    const Array x = random_array({6, 2}, 1);
    Strategy::Batches batches = strategy.distribute(Dataset::from_arrays(x, x).batch(6));
    return strategy.gather(strategy.run(step, (*batches.begin()).x[0])).to_array();
  };
  const Tensor whole = random::uniform({6, 2}, {.seed = 5});
  EXPECT_EQ(drawn(random::per_row(5)), whole.to_array());
  EXPECT_EQ(drawn(random::shared(5)), tile(slice(whole, 0, 0, 2), {3, 1}).to_array());
  EXPECT_TRUE(rejects([&] { drawn(5); }, {"(2, 2)", "random::per_row", "random::shared"}));
}

// Otherwise every replica would compute the whole batch.
TEST(RandomOnReplicas, ImagesAndSignalsAreSeenToKeepTheirRowsApart) {
  const auto mixes = [](const std::function<Tensor(const Tensor&)>& op) {
    const auto part = [&](const Tensors& x, const Tensor& /*valid*/) { return tensor::RowResults{{op(x[0])}}; };
    return tensor::looks_across_rows(part, {zeros({4, 6, 70, 3})});
  };
  const Array transform({8}, {1, 0.2, 0, 0.3, 1, 0, 0, 0});
  EXPECT_TRUE(mixes([](const Tensor& x) { return random::dropout(x, 0.5, {}, 1); }));
  EXPECT_FALSE(mixes([](const Tensor& x) { return random::dropout(x, 0.5, {}, random::per_row(1)); }));
  EXPECT_FALSE(mixes([](const Tensor& x) { return image::resize(x, {12, 9}, {.antialias = true}); }));
  EXPECT_FALSE(mixes([&](const Tensor& x) { return image::affine_transform(x, transform); }));
  EXPECT_FALSE(mixes([](const Tensor& x) { return image::elastic_transform(x, {.seed = random::per_row(1)}); }));
  EXPECT_FALSE(mixes([](const Tensor& x) {
    return image::reconstruct_patches(image::extract_patches(x, 3, {.strides = 2}), 3, {.strides = 2});
  }));
  EXPECT_FALSE(mixes([](const Tensor& x) { return istft(stft(swapaxes(x, 2, 3), 67, 5, 67), 67, 5, 67); }));
}

}  // namespace
}  // namespace kerata::test
