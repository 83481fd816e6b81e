#include "backends/does_not_fit.h"
#include "graph/transform.h"
#include "support/sharded_model.h"
#include "tensor/fitting.h"
#include "tensor/program.h"

namespace kerata::test {
namespace {

Strategy sharded_on(int replicas, Sharding sharding) {
  return Strategy(ClusterResolver("xla-cpu"), replicas).sharded(sharding);
}

bool is_in_parts(const Variable& variable) { return variable.value().data().is_sharded; }

TEST(Sharding, GivesTheResultsOfTheCpu) {
  for (const int replicas : {1, 5, 8}) {
    for (const Sharding sharding : {Sharding::Optimizer, Sharding::Weights}) {
      SCOPED_TRACE(::testing::Message() << replicas << " replicas, way " << static_cast<int>(sharding));
      expect_agreement_with_cpu(sharded_on(replicas, sharding));
    }
  }
}

TEST(Sharding, KeepsTheResultsOfOptimizersThatLookAtWholeWeights) {
  const std::vector<std::function<Optimizer()>> optimizers{
      [] { return Lamb({.clipnorm = 0.1}); }, [] { return Adafactor(); },
      [] { return SGD({.momentum = 0.5, .use_ema = true, .gradient_accumulation_steps = 2}); }};
  for (const auto& optimizer : optimizers) expect_agreement_with_cpu(sharded_on(3, Sharding::Weights), optimizer);
}

TEST(Sharding, SplitsWhatItWasAskedTo) {
  for (const Sharding sharding : {Sharding::None, Sharding::Optimizer, Sharding::Weights}) {
    Model model = sharded_model(sharded_on(2, sharding), clipping_sgd());
    model.fit(sharded_data(), {.verbose = 0});
    EXPECT_EQ(std::ranges::count_if(model.weights(), is_in_parts), sharding == Sharding::Weights ? 2 : 0);
    EXPECT_EQ(std::ranges::count_if(model.optimizer().variables(), is_in_parts), sharding == Sharding::None ? 0 : 2);
  }
}

TEST(Sharding, CheckpointsResumeOnAnyReplicas) {
  const TemporaryFolder folder;
  const CapturedLog quiet;
  Model whole = sharded_model(Strategy(Placement()), clipping_sgd());
  const Arrays initial = whole.get_weights();
  whole.fit(sharded_data(), {.epochs = 3, .verbose = 0});
  std::int64_t epochs = 0;
  for (const Strategy& strategy :
       {sharded_on(8, Sharding::Weights), sharded_on(3, Sharding::Optimizer), sharded_on(5, Sharding::Weights)}) {
    Model model = sharded_model(strategy, clipping_sgd());
    model.fit(sharded_data(), {.epochs = ++epochs,
                               .verbose = 0,
                               .callbacks = {BackupAndRestore(folder / "run", {.delete_checkpoint = false})}});
    model.save(folder / "model.keras");
  }
  const Arrays resumed = load_model(folder / "model.keras").get_weights();
  EXPECT_LT(relative_error(change(initial, resumed), change(initial, whole.get_weights())), kChangeTolerance);
}

// A step of `model`, which is on `replicas`.
tensor::TracedFunction step_of(const Model& model, std::int64_t rows, int replicas) {
  const auto step = [&](const Tensors& x) {
    const Weights weights = model.trainable_weights();
    model.optimizer().apply(value_and_grad([&] { return mean(square(model(x[0]))); }, weights).gradients, weights);
    return Tensors{};
  };
  tensor::TracedFunction traced =
      tensor::trace(step, {{DType::Float32, model.inputs()[0].shape().with(0, rows)}}, replicas);
  traced.graph = graph::simplify(traced.graph);
  return traced;
}

TEST(Sharding, LeavesEachOfEightReplicasUnderAFifthOfBigMlp) {
  const Model model = reference_model("big-mlp").model;
  const auto statistics = [&](Sharding sharding) {
    return tensor::Program(step_of(model, 16, 8), sharded_on(8, sharding).placement()).statistics();
  };
  const backends::Statistics whole = statistics(Sharding::None), sharded = statistics(Sharding::Weights);
  RecordProperty("bytes", std::to_string(whole.argument_bytes) + " to " + std::to_string(sharded.argument_bytes));
  EXPECT_GT(whole.argument_bytes, 8 * model.count_params());
  EXPECT_LT(sharded.argument_bytes, whole.argument_bytes / 5);
}

TEST(Sharding, IsAdvisedOnlyWhereItWouldMakeAStepFit) {
  const tensor::TracedFunction step = step_of(reference_model("big-mlp").model, 16, 8);  // 160 MB of state.
  const auto needing = [&](std::uint64_t needed, std::uint64_t available) {
    return [&step, needed, available] {
      tensor::with_advice(step, Sharding::None, 8,
                          [&] { throw backends::DoesNotFit("no room", needed << 20, available << 20); });
    };
  };
  EXPECT_TRUE(rejects(needing(240, 200), {"--shard optimizer"}));
  EXPECT_TRUE(rejects(needing(240, 120), {"--shard weights"}));
  EXPECT_TRUE(rejects(needing(240, 20), {"smaller batch or model"}));
  EXPECT_TRUE(rejects(needing(2000, 1000), {"fit: accumulation", "gradient_accumulation_steps = 4", "remat"}));
}

}  // namespace
}  // namespace kerata::test
