#include "kerata/kerata.h"
#include "support/devices.h"
#include "support/testing.h"

// An index or a label that is out of range is an error wherever it was computed, and spoils nothing.
namespace kerata::test {
namespace {

Tensor whole_numbers(const std::vector<std::int32_t>& values) { return Array({std::ssize(values)}, values); }

// Looks up twice its input, so that no check of the data can find a fault.
Model doubling_lookup() {
  set_random_seed(1);
  Sequential model{Input({2}),           Rescaling(2), Embedding(6, 3, {.name = "words"}),
                   BatchNormalization(), Flatten(),    Dense(1)};
  model.compile({.optimizer = Adam(), .loss = "mse"});
  return model;
}

TEST(IndexChecks, NegativeIndicesCountFromTheEnd) {
  const Tensor table = Array({5}, {10, 11, 12, 13, 14});
  EXPECT_EQ(take(table, whole_numbers({-5, -2, 0, 4})).to_array(), Array({4}, {10, 13, 10, 14}));
  EXPECT_EQ(dynamic_slice(table, 0, -3, 2).to_array(), Array({2}, {12, 13}));
  const Tensor gradient = grad([](const Tensor& x) { return sum(take(x, whole_numbers({-2, 3}))); })(table);
  EXPECT_EQ(gradient.to_array(), Array({5}, {0, 0, 0, 2, 0}));
}

TEST(IndexChecks, NothingIsClamped) {
  const Tensor table = zeros({5});
  for (const std::string& type : device_names()) {
    const DeviceScope scope(Placement::of_type(type, 1));
    EXPECT_TRUE(rejects([&] { take(table, whole_numbers({1, 5})); }, {"index 5", "0 to 4", "-5 to -1"}));
    EXPECT_TRUE(rejects([&] { take(table, whole_numbers({-6})); }, {"index -6"}));
    EXPECT_TRUE(rejects([&] { take(table, full({1}, 4294967295.0, DType::UInt32)); }, {"out of range"}));
    EXPECT_TRUE(rejects([&] { take(table, full({1}, NAN)); }, {"index NaN"}));
    EXPECT_TRUE(rejects([&] { take(table, arange(6)); }, {"index 5"}));
    EXPECT_TRUE(rejects([&] { dynamic_slice(table, 0, 4, 2); }, {"start 4", "0 to 3"}));
    EXPECT_TRUE(rejects([&] { slice_update(table, 0, -1, ones({2})); }, {"start -1"}));
  }
}

TEST(IndexChecks, ReachIntoLoops) {
  const auto looked_up = function([](const Tensor& indices) {
    const auto add = [](const Tensors& sums, const Tensors& now) {
      return ScanResult{{sums[0] + take(arange(3), now[0])}};
    };
    return scan(add, {zeros({}, DType::Int32)}, {indices}).carries[0];
  });
  EXPECT_TRUE(rejects([&] { looked_up(whole_numbers({0, 3, 1})); }, {"index 3"}));
  EXPECT_EQ(looked_up(whole_numbers({2, -1, 1})).item(), 5);
}

TEST(IndexChecks, ABadLabelInOnesOwnLoopLeavesTheWeights) {
  const Sequential model{Input({2}), Dense(4)};
  const SparseCategoricalCrossentropy loss({.from_logits = true});
  const SGD optimizer;
  const auto step = function([&](const Tensor& y) {
    const Weights weights = model.trainable_weights();
    optimizer.apply(value_and_grad([&] { return loss(y, model(ones({2, 2}))); }, weights).gradients, weights);
  });
  const Arrays start = model.get_weights();
  EXPECT_TRUE(rejects([&] { step(whole_numbers({1, 4})); }, {"label 4", "0 to 3"}));
  EXPECT_TRUE(rejects([&] { step(whole_numbers({-1, 0})); }, {"label -1"}));
  EXPECT_TRUE(rejects([&] { step(Array({2}, {1.5, 0})); }, {"label 1.5"}));
  EXPECT_EQ(model.get_weights(), start);
  EXPECT_EQ(optimizer.iterations().to_array().item(), 0);
  step(whole_numbers({1, 3}));
  EXPECT_NE(model.get_weights(), start);
}

TEST(IndexChecks, FitKeepsTheStepsBeforeTheFault) {
  std::vector<float> values(80, 1);
  values[2 * 23] = 4;  // In the sixth batch, among steps that run in one call, and on the last replica.
  const Array x({40, 2}, values), y = random_array({40, 1}, 2);
  const FitOptions options{.batch_size = 4, .verbose = 0, .shuffle = false};
  for (const Strategy& strategy : {Strategy(Placement()), Strategy(ClusterResolver("xla-cpu"), 2)}) {
    Model model = doubling_lookup().to(strategy), expected = doubling_lookup().to(strategy);
    EXPECT_TRUE(rejects([&] { model.fit(x, y, options); }, {"Embedding \"words\"", "index 8", "0 to 5"}));
    expected.fit(x.slice(0, 20), y.slice(0, 20), options);
    EXPECT_EQ(model.get_weights(), expected.get_weights());
    EXPECT_TRUE(rejects([&] { model.evaluate(x, y, {.verbose = 0}); }, {"\"words\""}));
    EXPECT_TRUE(rejects([&] { model.predict(x); }, {"\"words\""}));
  }
}

TEST(IndexChecks, APredictorRefusesAndGoesOn) {
  Model model = doubling_lookup();
  const Predictor predictor(model);
  const Array good({3, 2}, {0, 1, 2, 2.5, 1, 0});
  EXPECT_TRUE(rejects([&] { predictor.predict(Array({3, 2}, {0, 1, 2, -1, 1, 0})); }, {"\"words\"", "index -2"}));
  EXPECT_LT(relative_error(predictor.predict(good), model.predict(good)), kOutputTolerance);
}

}  // namespace
}  // namespace kerata::test
