#include <cmath>

#include "kerata/kerata.h"
#include "support/testing.h"

// What looks across the rows of a batch gets the result of the real rows alone. The oracle is an eager loop, in which
// nothing is ever padded.
namespace kerata::test {
namespace {

using RowFunction = std::function<Tensor(const Tensor&, Call&)>;

struct FunctionLayer : UnaryLayer {
  explicit FunctionLayer(RowFunction function) : function(std::move(function)) {}
  Tensor call(const Tensor& x, Call& call) const override { return function(x, call); }
  RowFunction function;
};

// Each row's prediction is to be nearer its own target than the other rows'.
Tensor in_batch_ranking(const Tensor& y, const Tensor& p) {
  const std::int64_t rows = p.shape()[0];
  return -sum(log_softmax(matmul(p, transpose(y))) * one_hot(arange(rows), rows), -1);
}

Tensor distance_from_batch_mean(const Tensor& y, const Tensor& p) { return mean(abs(p - mean(y, 0, true)), -1); }

struct PaddingCase {
  std::string name;
  RowFunction layer;
  bool mixes = true;
  Loss loss = "mse";
};

void PrintTo(const PaddingCase& padding_case, std::ostream* out) { *out << padding_case.name; }

Tensor guarded_centering(const Tensor& x, Call& call) {
  const Tensor total = all_reduce(sum(where(expand_dims(call.valid(), 1), x, 0), 0));
  return x - total / all_reduce(sum(call.valid()));
}

Tensor running_sum(const Tensor& x) {
  const auto add = [](const Tensors& sums, const Tensors& now) {
    return ScanResult{{sums[0] + now[0]}, {sums[0] + now[0]}};
  };
  return scan(add, {zeros(x.shape().slice(1))}, {x}).outputs[0];
}

Tensor with_normalized_gradient(const Tensor& x) {
  const auto identity = custom_gradient([](const Tensors& given) -> WithGradient {
    return {given, [](const Tensors& g) { return Tensors{g[0] / sqrt(sum(square(g[0])))}; }};
  });
  return identity({x})[0];
}

Tensor halved_until_small(const Tensor& x) {
  const auto is_large = [](const Tensors& y) { return max(abs(y[0])) > 0.3; };
  const auto halve = [](const Tensors& y) { return Tensors{y[0] / 2, y[1] / 2}; };
  return x * while_loop(is_large, halve, {stop_gradient(x), 1.0})[1];
}

std::vector<PaddingCase> padding_cases() {
  const auto of = [](Tensor (*function)(const Tensor&)) -> RowFunction {
    return [=](const Tensor& x, Call&) { return function(x); };
  };
  return {
      {"RankingLoss", of(tanh), true, in_batch_ranking},
      {"Centering", of([](const Tensor& x) { return x - mean(x, 0); })},
      {"Largest", of([](const Tensor& x) { return x / max(abs(x)); })},
      {"RowCountAsANumber", of([](const Tensor& x) { return x / x.shape()[0]; })},
      {"AtMostFourRows", of([](const Tensor& x) { return x / std::min<std::int64_t>(4, x.shape()[0]); })},
      {"GroupsOfFour", of([](const Tensor& x) { return x.shape()[0] % 4 == 0 ? x - mean(x, 0) : x; })},
      {"RowNumber", of([](const Tensor& x) { return x + 0.1 * iota(x.shape(), 0); })},
      {"Reversed", of([](const Tensor& x) { return flip(x, 0); })},
      {"Shifted", of([](const Tensor& x) { return x + pad(slice(x, 0, 1, x.shape()[0]), {{0, 1}, {0, 0}}); })},
      {"Gram", of([](const Tensor& x) { return matmul(x, matmul(transpose(x), x)); })},
      {"Scrambled", of([](const Tensor& x) { return reshape(transpose(x), x.shape()); })},
      {"PickedByValue", of([](const Tensor& x) { return x + take(x, cast(sum(x, 1) > 0, DType::Int32)); })},
      {"ScanOverRows", of(running_sum)},
      {"OwnGradientAcrossRows", of(with_normalized_gradient)},
      {"LoopOnAllRows", of(halved_until_small)},
      {"FirstRowCleared", of([](const Tensor& x) { return slice_update(x, 0, 0, zeros({1, 4})); })},
      {"NoiseAndCentering", [](const Tensor& x, Call& call) { return x * call.uniform(x.shape()) - mean(x, 0); }},
      {"NoiseWithRowsLast",
       [](const Tensor& x, Call& call) { return x + transpose(call.uniform(transpose(x).shape())); }},
      {"SumOfOneReplica",
       [](const Tensor& x, Call& call) { return x - sum(where(expand_dims(call.valid(), 1), x, 0), 0); }},
      {"GuardedCentering", guarded_centering, false},
      {"ScanOverFeatures", of([](const Tensor& x) { return transpose(running_sum(transpose(x))); }), false},
      {"Regrouped", of([](const Tensor& x) { return reshape(softmax(reshape(x, {-1, 2})), x.shape()); }), false},
  };
}

Model model_for(const PaddingCase& padding_case, const Strategy& strategy) {
  set_random_seed(4);
  Sequential model{Input({3}), Dense(4, {.activity_regularizer = L2(0.05)}),
                   make_layer<FunctionLayer>(padding_case.layer), Dense(2)};
  model.to(strategy).compile({.optimizer = SGD({.learning_rate = 0.05}), .loss = padding_case.loss});
  return model;
}

Array padded_inputs() { return random_array({11, 3}, 1); }
Array padded_targets() { return random_array({11, 2}, 2); }

// One epoch in batches of 8 and 3. Gives the mean loss.
double train_eagerly(const Model& model) {
  double total = 0;
  for (const Batch& batch : Dataset::from_arrays(padded_inputs(), padded_targets()).batch(8)) {
    const auto [value, gradients] = value_and_grad(
        [&] {
          ForwardPass pass;
          const Tensor y = model.compute({batch.x[0]}, {.training = true}, pass).front();
          return model.compile_options()->loss[0](batch.y[0], y) + pass.penalties.at(0);
        },
        model.trainable_weights());
    model.optimizer().apply(gradients, model.trainable_weights());
    total += value.item() * static_cast<double>(batch.rows());
  }
  return total / 11;
}

class PaddedBatches : public ::testing::TestWithParam<PaddingCase> {
 protected:
  static void expect_eager_results(const Strategy& strategy) {
    const Model oracle = model_for(GetParam(), Strategy(Placement()));
    Model model = model_for(GetParam(), strategy);
    const Arrays start = model.get_weights();
    const double loss = train_eagerly(oracle);
    const History history =
        model.fit(padded_inputs(), padded_targets(), {.batch_size = 8, .verbose = 0, .shuffle = false});
    EXPECT_NEAR(history["loss"][0], loss, kOutputTolerance * loss);
    EXPECT_LT(relative_error(change(start, model.get_weights()), change(start, oracle.get_weights())),
              kChangeTolerance);
    if (strategy.num_replicas() == 1) {
      EXPECT_EQ(model.compilations().count, GetParam().mixes ? 2 : 1);
    }
    const Array rows = padded_inputs().slice(0, 5);
    EXPECT_LT(relative_error(model.predict(rows), oracle(Tensor(rows)).to_array()), kOutputTolerance);
  }
};

TEST_P(PaddedBatches, GiveTheResultsOfTheRealRows) { expect_eager_results(Strategy(Placement())); }

TEST_P(PaddedBatches, GiveThemOnThreeReplicas) { expect_eager_results(Strategy(ClusterResolver("xla-cpu"), 3)); }

INSTANTIATE_TEST_SUITE_P(Parts, PaddedBatches, ::testing::ValuesIn(padding_cases()),
                         ::testing::PrintToStringParamName());

TEST(Padding, IsKeptFromAMetricThatLooksAcrossRows) {
  for (const Strategy& strategy : {Strategy(Placement()), Strategy(ClusterResolver("xla-cpu"), 2)}) {
    Sequential model{Input({1}), Identity()};
    model.to(strategy).compile({.loss = "mse", .metrics = {Metric("spread", distance_from_batch_mean)}});
    const Array x({7, 1}, {0, 2, 4, 6, 10, 11, 15});
    const Dataset resident = Dataset::from_arrays(x, x).batch(4);
    for (const Dataset& batches : {resident, resident.map([](Batch batch) { return batch; })}) {
      EXPECT_NEAR(model.evaluate(batches, {.verbose = 0})["spread"], (3 + 1 + 1 + 3 + 2 + 1 + 3) / 7.0, 1e-6);
    }
  }
}

TEST(Padding, CostsTheBuiltInLossesAndMetricsNoSecondCompilation) {
  const Array x = random_array({7, 3}, 1), labels = random_labels({7}, 2, 3), flags = to_categorical(labels, 3);
  const auto compilations = [&](const CompileOptions& options, const Array& y) {
    Sequential model{Input({3}), Dense(3, {.activation = "softmax"})};
    model.compile(options);
    model.evaluate(x, y, {.batch_size = 4, .verbose = 0, .sample_weight = random_array({7}, 3, 0, 1)});
    return model.compilations().count;
  };
  for (const char* loss :
       {"mse", "mape", "msle", "huber", "log_cosh", "poisson", "kld", "bce", "categorical_crossentropy"}) {
    EXPECT_EQ(compilations({.loss = loss}, flags), 1) << loss;
  }
  EXPECT_EQ(compilations({.loss = MeanSquaredError({.reduction = "mean_with_sample_weight"}),
                          .weighted_metrics = {"accuracy", "AUC", "precision", metrics::Recall({.top_k = 2}), "rmse"}},
                         flags),
            1);
  EXPECT_EQ(compilations({.loss = "sparse_categorical_crossentropy", .metrics = {"sparse_top_k_categorical_accuracy"}},
                         labels),
            1);
}

TEST(Padding, NeverShowsInALoopOfOnesOwn) {
  const auto trained = [](const std::optional<Strategy>& strategy) {
    set_random_seed(3);
    const Sequential model{Input({3}), Dense(4, {.use_bias = false}), BatchNormalization(), Dense(2)};
    const Arrays start = model.get_weights();
    const Loss loss = in_batch_ranking;
    const SGD optimizer;
    const auto step = function([&](const Tensor& x, const Tensor& y) {
      const Weights weights = model.trainable_weights();
      optimizer.apply(value_and_grad([&] { return loss(y, model(x, {.training = true})); }, weights).gradients,
                      weights);
    });
    const Dataset batches = Dataset::from_arrays(padded_inputs(), padded_targets()).batch(8);
    if (strategy) {
      for (const DistributedBatch& batch : strategy->distribute(batches)) strategy->run(step, batch.x[0], batch.y[0]);
    } else {
      for (const Batch& batch : batches) step(batch.x[0], batch.y[0]);
    }
    return change(start, model.get_weights());
  };
  EXPECT_LT(relative_error(trained(Strategy(Placement())), trained({})), kChangeTolerance);
  EXPECT_LT(relative_error(trained(Strategy(ClusterResolver("xla-cpu"), 3)), trained({})), kChangeTolerance);
}

TEST(Padding, IsNotTakenForTheRowsOfAnotherTensor) {
  const Strategy strategy{Placement()};
  const Loss loss = "mae";
  const auto step = function([&](const Tensor& x) { return loss(zeros({8}), arange(8) * 1.0) + loss(x + 1, x); });
  for (const DistributedBatch& batch : strategy.distribute(Dataset::from_arrays(padded_inputs()).batch(8))) {
    EXPECT_NEAR(strategy.run(step, batch.x[0]).values[0].item(), 3.5 + 1, 1e-6);
  }
}

TEST(Padding, IsRefusedWhereAStepHasLostTrackOfIt) {
  const Strategy strategy{Placement()};
  const Loss loss = "mae";
  const auto twice = [](const Tensor& x) { return concatenate({x, x}, 0); };
  const auto careless = function([&](const Tensor& x) { return loss(twice(0 * x), twice(x)); });
  const auto careful =
      function([&](const Tensor& x, const Tensor& valid) { return loss(twice(0 * x), twice(x), {}, twice(valid)); });
  std::vector<DistributedBatch> batches;
  for (const DistributedBatch& batch :
       strategy.distribute(Dataset::from_arrays(Array({6}, {1, 1, 1, 1, 2, 4})).batch(4))) {
    batches.push_back(batch);
  }
  EXPECT_EQ(strategy.run(careless, batches[0].x[0]).values[0].item(), 1);
  EXPECT_TRUE(rejects([&] { strategy.run(careless, batches[1].x[0]); }, {"regrouped", "padding", "drop_remainder"}));
  EXPECT_EQ(strategy.run(careful, batches[1].x[0], batches[1].valid).values[0].item(), 3);

  const auto of_both = function([&](const Tensor& a, const Tensor& b) { return loss(0 * a, a) + loss(0 * b, b); });
  EXPECT_TRUE(rejects([&] { strategy.run(of_both, batches[0].x[0], batches[1].x[0]); }, {"batches that differ"}));
  const PerReplica doubled = strategy.run(function([](const Tensor& x) { return 2 * x; }), batches[1].x[0]);
  EXPECT_EQ(strategy.run(of_both, doubled, batches[1].x[0]).values[0].item(), 6 + 3);
}

TEST(Padding, IsKeptFromAPenaltyThatHasNoValueAtZero) {
  struct Entropy : RegularizerImpl {
    Tensor call(const Tensor& x) const override { return -sum(x * log(x)); }
  };
  Sequential model{Input({1}), Dense(1, {.activation = "sigmoid",
                                         .kernel_initializer = "zeros",
                                         .activity_regularizer = std::make_shared<Entropy>()})};
  model.compile({.loss = "mse"});
  const Array halves = Array::full({5, 1}, 0.5);
  EXPECT_NEAR(model.evaluate(halves, halves, {.batch_size = 4, .verbose = 0})["loss"], std::log(2) / 2, 1e-6);
}

TEST(Padding, CutsNoOutputShort) {
  Sequential model{Input({3}),
                   make_layer<FunctionLayer>([](const Tensor& x, Call&) { return concatenate({x, x}, 0); })};
  EXPECT_TRUE(rejects([&] { model.predict(Array::zeros({4, 3})); }, {"a row for each", "(8, 3)"}));
}

TEST(Padding, APredictorKeepsRowsThatMixInTheirBatches) {
  const Sequential model{Input({1}), make_layer<FunctionLayer>([](const Tensor& x, Call&) { return x - mean(x); })};
  const Array x({7, 1}, {0, 2, 4, 6, 10, 11, 15});
  EXPECT_EQ(Predictor(model, {.batch_size = 4}).predict(x), Array({7, 1}, {-3, -1, 1, 3, -2, -1, 3}));
  EXPECT_TRUE(rejects([&] { Predictor(model, {.batch_size = 1000}); }, {"looks across the rows", "batch_size"}));
}

}  // namespace
}  // namespace kerata::test
