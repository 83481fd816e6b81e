#include <algorithm>
#include <cmath>

#include "kerata/kerata.h"
#include "support/testing.h"

// Training on several replicas gives what training on one does.
namespace kerata::test {
namespace {

Strategy on_replicas(int replicas) { return Strategy(ClusterResolver("xla-cpu"), replicas); }

Strategy on_cpu() { return Strategy(Placement()); }

Model small_regressor(const Strategy& strategy, const DenseOptions& hidden = {.activation = "tanh"}) {
  set_random_seed(1);
  Sequential model{Input({5}), Dense(7, hidden), Dense(2)};
  model.to(strategy).compile({.optimizer = SGD({.learning_rate = 0.1}), .loss = "mse", .metrics = {"mae"}});
  return model;
}

// y = w x, with w = 0.
Model one_weight(const Optimizer& optimizer, const Loss& loss) {
  Sequential model{Input({1}), Dense(1, {.use_bias = false, .kernel_initializer = "zeros"})};
  model.to(on_replicas(2)).compile({.optimizer = optimizer, .loss = loss});
  return model;
}

struct Fitted {
  Arrays changes;
  double loss = 0;
};

Fitted fit_rows(Model model, std::int64_t rows, std::int64_t batch_size, std::int64_t epochs = 1) {
  const Arrays before = model.get_weights();
  const History history = model.fit(random_array({rows, 5}, 2), random_array({rows, 2}, 3),
                                    {.batch_size = batch_size, .epochs = epochs, .verbose = 0});
  return {change(before, model.get_weights()), history["loss"].back()};
}

void expect_same_fit(const Fitted& found, const Fitted& expected) {
  EXPECT_LT(relative_error(found.changes, expected.changes), kChangeTolerance);
  EXPECT_NEAR(found.loss, expected.loss, kOutputTolerance * expected.loss);
}

TEST(Replicas, ALastBatchMayLeaveSevenEmpty) {
  expect_same_fit(fit_rows(small_regressor(on_replicas(8)), 33, 32), fit_rows(small_regressor(on_cpu()), 33, 32));
}

TEST(Replicas, PredictAndEvaluateCountEachRowOnce) {
  Model spread = small_regressor(on_replicas(8));
  for (const std::int64_t rows : {1, 7, 33}) {
    const Array x = random_array({rows, 5}, 2);
    const Array y = random_array({rows, 2}, 3);
    const Tensor expected = small_regressor(on_cpu())(Tensor(x));
    EXPECT_LT(relative_error(spread.predict(x), expected.to_array()), kOutputTolerance) << rows;
    const Logs logs = spread.evaluate(x, y, {.verbose = 0});
    EXPECT_NEAR(logs["loss"], mean(square(expected - y)).item(), 1e-5) << rows;
    EXPECT_NEAR(logs["mae"], mean(abs(expected - y)).item(), 1e-5) << rows;
  }
}

TEST(Replicas, AShortLastBatchIsNeitherDroppedNorCompiledAgain) {
  struct Watcher : Callback {
    void on_compile_begin(Progress&) override { ++compilations; }
    void on_epoch_end(Progress& progress, Logs&) override { samples = progress.samples; }
    std::int64_t compilations = 0, samples = 0;
  };
  const Dataset resident = Dataset::from_arrays(random_array({45, 5}, 2), random_array({45, 2}, 3)).batch(16);
  std::vector<Arrays> weights;
  for (const Dataset& batches : {resident, resident.map([](Batch batch) { return batch; })}) {
    Watcher watcher;
    Model model = small_regressor(on_replicas(3));
    model.fit(batches, {.epochs = 2, .verbose = 0, .callbacks = {watcher}});
    EXPECT_EQ(watcher.samples, 45);
    EXPECT_EQ(watcher.compilations, 1);
    EXPECT_EQ(model.optimizer().iterations().value().item(), 6);
    weights.push_back(model.get_weights());
  }
  EXPECT_LT(relative_error(weights[0], weights[1]), 1e-6);
}

TEST(Replicas, RegularizersCountOnce) {
  const DenseOptions penalized{.kernel_regularizer = L2(0.5), .activity_regularizer = L2(0.05)};
  const Fitted expected = fit_rows(small_regressor(on_cpu(), penalized), 13, 13);
  for (const int replicas : {1, 2, 8}) {
    expect_same_fit(fit_rows(small_regressor(on_replicas(replicas), penalized), 13, 13), expected);
  }
}

TEST(Replicas, TheLogShowsTheMeanLoss) {
  Model model = one_weight("sgd", "mae");
  EXPECT_EQ(model.fit(Array({2, 1}, {1, 1}), Array({2, 1}, {1, 3}), {.verbose = 0})["loss"][0], 2);
}

TEST(Replicas, TheMeanGradientIsClipped) {
  // The gradient of a row's loss is its target. Clipping each replica's before the mean would give 0.
  const Loss product = [](const Tensor& y_true, const Tensor& y_pred) { return sum(y_true * y_pred, -1); };
  for (const float first : {10, 30}) {
    Model model = one_weight(SGD({.learning_rate = 1, .clipvalue = 1}), product);
    model.fit(Array({2, 1}, {1, 1}), Array({2, 1}, {first, -8}), {.verbose = 0});
    EXPECT_EQ(model.get_weights()[0].item(), -1);
  }
}

TEST(Replicas, DropoutMasksAreThoseOfOneReplica) {
  const auto masks = [](const Strategy& strategy) {
    set_random_seed(1);
    const Dropout dropout(0.5);
    const auto step = function([&](const Tensor& x) { return dropout(x, {.training = true}); });
    const Array share = Array::full({8 / strategy.num_replicas(), 64}, 1);
    Arrays steps;
    for (int i = 0; i < 2; ++i) steps.push_back(strategy.gather(strategy.run(step, Tensor(share))).to_array());
    return concatenate(steps);
  };
  const Array expected = masks(on_cpu());
  for (int row = 0; row < 16; ++row) {
    for (int other = 0; other < row; ++other) EXPECT_NE(expected.slice(row, row + 1), expected.slice(other, other + 1));
  }
  for (const int replicas : {1, 2, 8}) EXPECT_EQ(masks(on_replicas(replicas)), expected) << replicas;
}

TEST(Replicas, BatchNormalizationSeesTheWholeBatchAndNoPadding) {
  const Array x = random_array({11, 2}, 2, 0, 5);
  for (const int replicas : {3, 8}) {
    Sequential model{Input({2}), BatchNormalization({.momentum = 0})};
    model.to(on_replicas(replicas)).compile({.optimizer = "sgd", .loss = "mse"});
    model.fit(x, x, {.verbose = 0});
    const Arrays weights = model.get_weights();
    const Tensor centre = mean(x, 0);
    EXPECT_LT(relative_error({weights[2], weights[3]}, {centre.to_array(), mean(square(x - centre), 0).to_array()}),
              kOutputTolerance);
  }
  const auto normalized = [](const Strategy& strategy) {
    set_random_seed(1);
    Sequential model{Input({5}), Dense(4, {.activation = "tanh"}), BatchNormalization(), Dense(2)};
    model.to(strategy).compile({.optimizer = SGD({.learning_rate = 0.1}), .loss = "mse"});
    return model;
  };
  expect_same_fit(fit_rows(normalized(on_replicas(8)), 25, 11), fit_rows(normalized(on_cpu()), 25, 11));
}

TEST(Replicas, AConstraintHoldsAfterEveryStepOnEveryReplica) {
  const Strategy strategy = on_replicas(8);
  Model model = small_regressor(strategy, {.kernel_constraint = NonNeg()});
  const auto read_kernel = function([kernel = model.weights()[0]] { return kernel.value(); });
  for (int step = 0; step < 4; ++step) {
    fit_rows(model, 9, 9);
    const PerReplica kernels = strategy.run(read_kernel);
    EXPECT_EQ(std::ranges::min(kernels.values[0].to_array().to_vector()), 0);
    for (const Tensor& kernel : kernels.values) EXPECT_EQ(kernel.to_array(), kernels.values[0].to_array());
  }
}

TEST(Replicas, TheOrderOfScopeMoveAndCompileDoesNotMatter) {
  const Strategy strategy = on_replicas(2);
  const auto make = [] {
    set_random_seed(1);
    return Sequential{Input({5}), Dense(7, {.activation = "tanh"}), Dense(2)};
  };
  const auto compiled = [](Model model) {
    model.compile({.optimizer = SGD({.learning_rate = 0.1, .momentum = 0.9}), .loss = "mse"});
    return model;
  };
  const auto in_scope = [&](const auto& work) {
    const auto scope = strategy.scope();
    return work();
  };
  const Fitted expected = fit_rows(compiled(make()), 20, 8, 2);
  for (const Model& model : std::vector<Model>{in_scope([&] { return compiled(make()); }), compiled(in_scope(make)),
                                               compiled(make().to(strategy)), compiled(make()).to(strategy)}) {
    EXPECT_EQ(model.placement(), strategy.placement());
    expect_same_fit(fit_rows(model, 20, 8, 2), expected);
  }

  // A move in the middle of training takes the optimizer's state along.
  Model moved = compiled(make());
  const Arrays before = moved.get_weights();
  fit_rows(moved, 20, 8);
  fit_rows(moved.to(strategy), 20, 8);
  EXPECT_LT(relative_error(change(before, moved.get_weights()), expected.changes), kChangeTolerance);
}

TEST(Replicas, ACustomLoopTrainsAsFitDoes) {
  const Strategy strategy = on_replicas(3);
  const Model model = small_regressor(strategy);
  const Loss loss = "mse";
  const auto step = function([&](const Tensor& x, const Tensor& y, const Tensor& valid) {
    const auto [value, gradients] = value_and_grad([&] { return loss(y, model(x), {}, valid); }, model.weights());
    model.optimizer().apply(gradients, model.weights());
    return value;
  });
  const Dataset batches = Dataset::from_arrays(random_array({17, 5}, 2), random_array({17, 2}, 3)).batch(8);
  const Arrays before = model.get_weights();
  for (const DistributedBatch& batch : strategy.distribute(batches)) {
    strategy.run(step, batch.x[0], batch.y[0], batch.valid);
  }
  Model fitted = small_regressor(on_cpu());
  fitted.fit(batches, {.verbose = 0});
  EXPECT_LT(relative_error(change(before, model.get_weights()), change(before, fitted.get_weights())),
            kChangeTolerance);
}

}  // namespace
}  // namespace kerata::test
