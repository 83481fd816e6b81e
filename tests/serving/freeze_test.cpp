#include "graph/transform.h"
#include "kerata/layers.h"
#include "kerata/predictor.h"
#include "kerata/profile.h"
#include "serving/agree.h"
#include "train/serving/inference.h"

namespace kerata {
namespace {

using test::random_array;

void randomize(Model& model) {
  Arrays weights = model.get_weights();
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] = random_array(weights[i].shape(), i, 0.1F, 0.5F);
  model.set_weights(weights);
}

std::string ops_of(const graph::Graph& graph) {
  std::string names;
  for (const graph::Value& node : graph::topological_order(graph.results)) {
    if (!has_trait(node->op, graph::kSource) && !has_trait(node->op, graph::kView))
      names += std::string(to_string(node->op)) + " ";
  }
  return names;
}

TEST(Freeze, FoldsNormalizationAndScalingIntoProducts) {
  Model model = Sequential{Input({6, 6, 3}),           Rescaling(0.25),     Conv2D(5, 3, {.padding = "same"}),
                           BatchNormalization(),       Activation("relu6"), Conv2DTranspose(4, 2, {.strides = 2}),
                           BatchNormalization(),       Flatten(),           Dense(3),
                           Rescaling(2, {.offset = 1})};
  randomize(model);
  const Array x = random_array({2, 6, 6, 3}, 1);
  tensor::Snapshot snapshot;
  const graph::Graph traced =
      tensor::trace_inference(train::inference_of(model), {{x.dtype(), x.shape()}}, snapshot).graph;
  const graph::Graph frozen = tensor::make_freezer().freeze(traced);
  EXPECT_EQ(ops_of(frozen), "conv add maximum minimum conv_input_grad add dot add ");
  EXPECT_TRUE(agree(tensor::run_on_host(frozen, x), model.predict(x)));
}

TEST(Freeze, KeepsTheDigitsOfAnInputFarFromZero) {
  Model model = Sequential{Input({2}), Normalization({.mean = {1e7, -1e7}, .variance = {4, 9}}), Dense(3)};
  const Array x({2, 2}, {1e7F + 1, -1e7F + 2, 1e7F - 3, -1e7F});
  EXPECT_TRUE(agree(Predictor(model).predict(x), model.predict(x)));
}

TEST(Freeze, ServesLongPassesOfPredictAndEvaluateWithTheWeightsOfThatMoment) {
  Model model =
      Sequential{Input({32, 32, 16}), Conv2D(64, 3), BatchNormalization(), GlobalAveragePooling2D(), Dense(2)};
  model.compile({.loss = "mse"});
  const Array x = random_array({320, 32, 32, 16}, 1);
  const auto is_frozen = [](const auto& work) {
    const KernelProfile profile;
    work();
    return std::ranges::any_of(
        profile.kernels(), [](const KernelTime& kernel) { return kernel.name.find("through") != std::string::npos; });
  };
  for (int round = 0; round < 2; ++round) {
    Array all, few;
    EXPECT_TRUE(is_frozen([&] { all = model.predict(x); }));
    EXPECT_FALSE(is_frozen([&] { few = model.predict(x.slice(0, 4)); }));
    EXPECT_TRUE(agree(all.slice(0, 4), few));
    EXPECT_TRUE(is_frozen([&] { EXPECT_LT(model.evaluate(x, all, {.verbose = 0})["loss"], 1e-9); }));
    randomize(model);
  }
}

}  // namespace

}  // namespace kerata
