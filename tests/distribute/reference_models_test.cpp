#include "kerata/reference_models.h"

#include "check/layers/layer_cases.h"
#include "core/file.h"
#include "kerata/kerata.h"
#include "support/devices.h"
#include "support/testing.h"

namespace kerata::test {
namespace {

// What 20 steps of SGD do to a narrowed model's weights. Each epoch has three batches of 10 rows and one of 3.
Arrays twenty_steps(const std::string& name, const Placement& placement) {
  constexpr std::int64_t kRows = 33;
  set_random_seed(7);
  Model model = reference_model(name, {.max_width = 8}).model;
  CompileOptions options = *model.compile_options();
  options.optimizer = SGD({.learning_rate = 0.02});
  model.to(Strategy(placement)).compile(options);

  const Array x = random_array(model.inputs()[0].shape().with(0, kRows), 1, 0, 1);
  const Array labels = random_labels({kRows}, 2, 10);
  const Targets targets = options.loss[0].impl().targets();
  const Array y = targets == Targets::ClassNumbers ? labels
                  : targets == Targets::OneHot     ? to_categorical(labels, 10)
                                                   : random_array(model.outputs()[0].shape().with(0, kRows), 2);
  const Arrays before = model.get_weights();
  model.fit(x, y, {.batch_size = 10, .epochs = 5, .verbose = 0});
  EXPECT_EQ(model.optimizer().iterations().value().item(), 20);
  return change(before, model.get_weights());
}

class EachReferenceModel : public ::testing::TestWithParam<std::string> {};

TEST_P(EachReferenceModel, TrainsAlikeOnEveryDeviceAndNumberOfReplicas) {
  const Arrays expected = twenty_steps(GetParam(), Placement());
  for (const std::string& type : device_names()) {
    for (const int replicas : {1, 2, 3, 8}) {
      if (type == "cpu" || replicas > Placement::of_type(type).replicas()) continue;
      EXPECT_LT(relative_error(twenty_steps(GetParam(), Placement::of_type(type, replicas)), expected),
                kChangeTolerance)
          << replicas << " x " << type;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Narrowed, EachReferenceModel, ::testing::ValuesIn(reference_model_names()));

TEST(CompileFor, RefusesWhatItCannotTrace) {
  Sequential model{Input({kAnySize, 3}), Dense(2)};
  EXPECT_TRUE(rejects([&] { model.compile_for("tpu:v5e:1x1"); }, {"compile()"}));
  model.compile({.loss = "mse"});
  EXPECT_TRUE(rejects([&] { model.compile_for("v5e:1x1"); }, {"tpu:v5e:2x4"}));
  EXPECT_TRUE(rejects([&] { model.compile_for("tpu:v5e"); }, {"not a TPU topology"}));
  EXPECT_TRUE(rejects([&] { model.compile_for("tpu:v5e:1x1", {.batch_size = 0}); }, {"batch_size"}));
  EXPECT_TRUE(rejects([&] { model.compile_for("tpu:v5e:1x1"); }, {"(None, None, 3)"}));
}

TEST(SlowTpuTarget, TakesEachReferenceModelOnEightCores) {
  if (!inside_libtpu_sandbox()) return;
  const TemporaryFolder folder;
  for (const std::string& name : reference_model_names()) {
    for (const char* target : {"tpu:v2:2x2", "tpu:v5e:2x4"}) {
      SCOPED_TRACE(name + " for " + target);
      ReferenceModel reference = reference_model(name);
      const StepCost cost =
          reference.model.compile_for(target, {.batch_size = reference.batch_size, .emit = folder / "step.mlir"});
      EXPECT_EQ(cost.replicas, 8);
      EXPECT_GT(cost.peak_memory_bytes, 4 * reference.model.count_params());
      EXPECT_NE(read_file(folder / "step.mlir").find("all_reduce"), std::string::npos);
    }
  }
}

TEST(SlowTpuTarget, TakesShardedStepsOnASlice) {
  if (!inside_libtpu_sandbox()) return;
  ReferenceModel reference = reference_model("big-mlp");
  const auto state_with = [&](Sharding sharding) {
    return reference.model.compile_for("tpu:v5e:4x4", {.batch_size = 128, .sharding = sharding}).argument_bytes;
  };
  EXPECT_LT(state_with(Sharding::Optimizer), 0.6 * state_with(Sharding::None));
  EXPECT_LT(state_with(Sharding::Weights), 0.1 * state_with(Sharding::None));
}

TEST(SlowTpuTarget, TakesEveryLayerOnOneChip) {
  if (!inside_libtpu_sandbox()) return;
  for (const LayerCase& layer_case : layer_cases()) {
    SCOPED_TRACE(layer_case.name);
    EXPECT_GT(sample_model(layer_case).compile_for("tpu:v5e:1x1", {.batch_size = 4}).flops, 0);
  }
}

TEST(SlowTpuTarget, AStepCostsNoMoreThanInKerasOnJax) {
  if (!inside_libtpu_sandbox()) return;
  // The same compiler's figures for Keras 3.15 on JAX 0.10, at default precision and with the state donated.
  for (const auto& [name, flops, bytes] : {std::tuple{"mlp", 1.69e9, 69e6},
                                           {"wide-conv", 643e9, 8879e6},
                                           {"big-mlp", 15.1e9, 1216e6},
                                           {"convnet", 456e9, 4033e6}}) {
    ReferenceModel reference = reference_model(name);
    reference.model.set_precision(Precision::BF16);
    const StepCost cost = reference.model.compile_for("tpu:v5e:1x1", {.batch_size = reference.batch_size});
    EXPECT_LE(cost.flops, 1.05 * flops) << name;
    EXPECT_LE(cost.bytes_accessed, 1.05 * bytes) << name;
    // The forward product and the weights' gradient take 2 each, a weight and a row; so the whole step is counted.
    EXPECT_GT(cost.flops, 4.0 * reference.model.count_params() * reference.batch_size) << name;
  }
}

TEST(SlowTpuTarget, RefusesAModelTooLargeForTheChip) {
  if (!inside_libtpu_sandbox()) return;
  Sequential model{Input({50000}), Dense(50000)};  // 10 GB of weights, and Adam keeps two more copies.
  model.compile({.optimizer = "adam", .loss = "mse"});
  EXPECT_TRUE(rejects([&] { model.compile_for("tpu:v5e:1x1"); }, {"does not fit", "(27.9", "15.75G"}));
}

}  // namespace
}  // namespace kerata::test
