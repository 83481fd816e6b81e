#include <cmath>
#include <numbers>

#include "kerata/kerata.h"
#include "support/devices.h"
#include "support/testing.h"

// Results at the edges of float32, against values worked out by hand.
namespace kerata::test {
namespace {

void expect_loss_of_logits(const Loss& loss, Tensor (*output)(const Tensor&), const Array& logits, const Array& y,
                           double value, const std::vector<float>& gradient) {
  const auto found = value_and_grad([&](const Tensors& z) { return loss(y, output(z[0])); }, Tensors{logits});
  EXPECT_NEAR(found.value.item(), value, 1e-5 * value);
  EXPECT_LT(relative_error(found.gradients[0].to_array(), Array(logits.shape(), gradient)), 1e-5);
}

Tensor last_axis_softmax(const Tensor& x) { return softmax(x); }

TEST(SaturatedOutputs, KeepTheirLossAndGradient) {
  const Array logits({1, 3}, {-30, 90, 10}), first({1, 3}, {1, 0, 0});
  expect_loss_of_logits("sparse_categorical_crossentropy", last_axis_softmax, logits, Array::zeros({1}), 120,
                        {-1, 1, 0});
  expect_loss_of_logits("categorical_crossentropy", last_axis_softmax, logits, first, 120, {-1, 1, 0});
  expect_loss_of_logits("binary_crossentropy", sigmoid, Array({2, 1}, {-70, 40}), Array({2}, {1, 0}), 55, {-0.5, 0.5});
  const auto flattened = [](const Tensor& x) { return reshape(sigmoid(x), {1, -1}); };
  expect_loss_of_logits("binary_crossentropy", flattened, Array({1, 2, 1}, {-70, 40}), Array({1, 2}, {1, 0}), 55,
                        {-0.5, 0.5});
}

TEST(SaturatedOutputs, DoSoUnderTheOtherKindOfCrossEntropy) {
  // The sigmoids are e^-50, 1 and 1, and so the first has a share of e^-50 / 2.
  expect_loss_of_logits("categorical_crossentropy", sigmoid, Array({1, 3}, {-50, 60, 70}), Array({1, 3}, {1, 0, 0}),
                        50 + std::numbers::ln2, {-1, 0, 0});
  // Both p[0] and 1 - p[1] are e^-40.
  expect_loss_of_logits("binary_crossentropy", last_axis_softmax, Array({1, 2}, {5, 45}), Array({1, 2}, {1, 0}), 40,
                        {-1, 1});
}

TEST(SaturatedOutputs, DoSoBehindAMask) {
  Sequential model{Input({2, 2}), Masking(), Softmax()};
  model.compile({.loss = "sparse_categorical_crossentropy"});
  EXPECT_NEAR(model.evaluate(Array({1, 2, 2}, {61, 1, 0, 0}), Array({1, 2}, {1, 0}), {.verbose = 0})["loss"], 60, 1e-4);
}

TEST(UnsaturatedOutputs, HaveTheLossOfTheirProbabilities) {
  const Array logits = random_array({4, 3}, 1, -3, 3), y = to_categorical(random_labels({4}, 2, 3), 3);
  for (const Loss loss : {"binary_crossentropy", "categorical_crossentropy"}) {
    for (const auto output : {last_axis_softmax, sigmoid}) {
      const auto plain = value_and_grad([&](const Tensors& z) { return loss(y, output(z[0]) + 0); }, Tensors{logits});
      expect_loss_of_logits(loss, output, logits, y, plain.value.item(), plain.gradients[0].to_array().to_vector());
    }
  }
}

TEST(MetricSums, DoNotDrift) {
  // After the first row, each is too small to change a plain float32 sum.
  std::vector<float> errors(2001, 0.3F);
  errors[0] = 0x1p24F;
  const Array y({2001, 1}, errors);
  for (const std::string& type : device_names()) {
    Sequential model{Input({1}), Identity()};
    model.to(Strategy(ClusterResolver(type), 1)).compile({.loss = "mae", .metrics = {"mae"}});
    const Logs logs = model.evaluate(Array::zeros({2001, 1}), y, {.batch_size = 1, .verbose = 0});
    for (const char* name : {"loss", "mae"}) EXPECT_NEAR(logs[name] * 2001, 0x1p24 + 600, 2) << type;
  }
}

TEST(Norms, DoNotOverflow) {
  const Array huge({2, 1}, {1.5e38F, -2e38F});
  for (const SGD& optimizer :
       {SGD({.learning_rate = 1, .clipnorm = 5}), SGD({.learning_rate = 1, .global_clipnorm = 5})}) {
    const Sequential model{Input({2}), Dense(1, {.use_bias = false, .kernel_initializer = "zeros"})};
    optimizer.apply({huge}, model.weights());
    EXPECT_LT(relative_error(model.get_weights()[0], Array({2, 1}, {-3, 4})), 1e-6);
  }
  EXPECT_LT(relative_error(MaxNorm(5).impl().call(huge).to_array(), Array({2, 1}, {3, -4})), 1e-6);
}

TEST(ConstantFeatures, AreNormalizedToUnitScale) {
  const Normalization layer;
  layer.adapt(Array({2, 2}, {0.1F, 1, 0.1F, 5}));
  EXPECT_LT(relative_error(layer(Tensor(Array({1, 2}, {2.1F, 7}))).to_array(), Array({1, 2}, {2, 2})), 1e-6);
}

}  // namespace
}  // namespace kerata::test
