#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "kerata/kerata.h"
#include "support/testing.h"

namespace kerata::test {
namespace {

Tensor in_training(const Layer& layer, const Tensor& x) { return layer(x, {.training = true}); }

// Each bound on a statistic below is at least four of its standard deviations.
class RandomLayers : public ::testing::Test {
  void SetUp() override { set_random_seed(1); }
};

TEST_F(RandomLayers, DoNothingInInference) {
  const Array x = random_array({2, 4, 5, 3}, 1);
  for (const Layer& layer : std::vector<Layer>{Dropout(0.5), SpatialDropout2D(0.5), GaussianNoise(1), RandomFlip(),
                                               RandomTranslation(0.5, 0.5), RandomRotation(0.5), RandomZoom(0.5)}) {
    EXPECT_EQ(layer(x).to_array(), x) << layer.name();
    EXPECT_NE(in_training(layer, concatenate(Arrays(8, x))).to_array(), concatenate(Arrays(8, x))) << layer.name();
  }
}

TEST_F(RandomLayers, DropoutZeroesItsShareAndScalesTheRest) {
  const std::vector<float> y = in_training(Dropout(0.2), ones({100, 100})).to_array().to_vector();
  EXPECT_NEAR(std::ranges::count(y, 0.0F), 2000, 160);
  EXPECT_EQ(std::ranges::count(y, 0.0F) + std::ranges::count(y, 1.25F), 10000);
  EXPECT_EQ(in_training(Dropout(1), ones({2, 3})).to_array(), Array::zeros({2, 3}));
}

TEST_F(RandomLayers, DropoutDiffersBetweenRowsAndCalls) {
  const Dropout dropout(0.5);
  const Array first = in_training(dropout, ones({2, 64})).to_array();
  EXPECT_NE(first.slice(0, 1), first.slice(1, 2));
  EXPECT_NE(first, in_training(dropout, ones({2, 64})).to_array());
}

TEST_F(RandomLayers, OwnSeedReplacesTheModels) {
  const auto draw = [](std::optional<std::int64_t> seed) {
    return in_training(Dropout(0.5, {.seed = seed}), ones({2, 64})).to_array();
  };
  EXPECT_EQ(draw(7), draw(7));
  EXPECT_NE(draw(7), draw(8));
  EXPECT_NE(draw({}), draw({}));
}

TEST_F(RandomLayers, DropoutSharesItsMaskAlongAxesOfSizeOne) {
  // For each axis, whether the output changes along it.
  const auto varies = [](const Layer& layer, const Shape& shape) {
    const Tensor y = in_training(layer, ones(shape));
    std::vector<bool> result(shape.rank());
    for (int axis = 0; axis < shape.rank(); ++axis) result[axis] = any(max(y, axis) != min(y, axis)).item() != 0;
    return result;
  };
  EXPECT_EQ(varies(Dropout(0.5, {.noise_shape = {kAnySize, 1, kAnySize}}), {8, 8, 8}),
            (std::vector{true, false, true}));
  EXPECT_EQ(varies(Dropout(0.5, {.noise_shape = {32, 1}}), {8, 32, 8}), (std::vector{false, true, false}));
  EXPECT_EQ(varies(SpatialDropout1D(0.5), {8, 8, 8}), (std::vector{true, false, true}));
  EXPECT_EQ(varies(SpatialDropout2D(0.5), {8, 4, 4, 8}), (std::vector{true, false, false, true}));
}

TEST_F(RandomLayers, GaussianNoiseIsNormal) {
  const Tensor noise = in_training(GaussianNoise(0.5), ones({200, 200})) - 1;
  EXPECT_NEAR(mean(noise).item(), 0, 0.01);
  EXPECT_NEAR(sqrt(mean(square(noise))).item(), 0.5, 0.01);
  EXPECT_NEAR(mean(cast(abs(noise) < 0.5, DType::Float32)).item(), 0.6827, 0.01);
}

TEST_F(RandomLayers, FlipGivesEachMirrorImageEquallyOften) {
  using Pixels = std::vector<float>;
  const Pixels same{1, 2, 3, 4}, across{2, 1, 4, 3}, down{3, 4, 1, 2}, both{4, 3, 2, 1};
  const std::map<std::string, std::set<Pixels>> expected{{"horizontal", {same, across}},
                                                         {"vertical", {same, down}},
                                                         {"horizontal_and_vertical", {same, across, down, both}}};
  for (const auto& [mode, images] : expected) {
    const Array y = in_training(RandomFlip(mode), broadcast_to(Array({2, 2, 1}, same), {1000, 2, 2, 1})).to_array();
    std::map<Pixels, int> counts;
    for (std::int64_t row = 0; row < y.rows(); ++row) ++counts[y.slice(row, row + 1).to_vector()];
    EXPECT_EQ(counts.size(), images.size()) << mode;
    for (const Pixels& image : images) EXPECT_NEAR(counts[image], 1000.0 / images.size(), 64) << mode;
  }
}

TEST_F(RandomLayers, WarpsMoveImagesTheWayTheySay) {
  const Array image({1, 3, 3, 1}, {1, 2, 3, 4, 5, 6, 7, 8, 9});
  const auto expect_image = [&](const Layer& layer, const std::vector<float>& pixels) {
    EXPECT_LT(relative_error(in_training(layer, image).to_array(), Array(image.shape(), pixels)), kOutputTolerance)
        << to_config(layer).dump();
  };
  const FactorRange none = 0, two_pixels(2.0 / 3, 2.0 / 3);
  expect_image(RandomTranslation(none, two_pixels), {2, 1, 1, 5, 4, 4, 8, 7, 7});
  expect_image(RandomTranslation(none, two_pixels, {.fill_mode = "wrap"}), {2, 3, 1, 5, 6, 4, 8, 9, 7});
  expect_image(RandomTranslation(two_pixels, none, {.fill_mode = "nearest"}), {1, 2, 3, 1, 2, 3, 1, 2, 3});
  expect_image(RandomTranslation(two_pixels, none, {.fill_mode = "constant", .fill_value = -1}),
               {-1, -1, -1, -1, -1, -1, 1, 2, 3});
  expect_image(RandomRotation({0.25, 0.25}), {3, 6, 9, 2, 5, 8, 1, 4, 7});
  expect_image(RandomZoom({-0.5, -0.5}), {3, 3.5, 4, 4.5, 5, 5.5, 6, 6.5, 7});
}

TEST_F(RandomLayers, WarpsDrawAnAmountForEachImageFromTheWholeRange) {
  // Each pixel holds its own row and column, so the output says where it came from.
  const Shape shape{1000, 21, 21, 1};
  const Tensor places = concatenate({iota(shape, 1, DType::Float32), iota(shape, 2, DType::Float32)}, -1) - 10;
  const auto source = [&](const Layer& layer, int pixel) {
    return split(slice(slice(in_training(layer, places), 1, 10 + pixel, 11 + pixel), 2, 10 + pixel, 11 + pixel), 2, -1);
  };
  const auto expect_uniform = [](const Tensor& amounts, double lower, double upper) {
    const double width = upper - lower;
    EXPECT_NEAR(min(amounts).item(), lower, 0.02 * width);
    EXPECT_NEAR(max(amounts).item(), upper, 0.02 * width);
    EXPECT_NEAR(mean(amounts).item(), lower + width / 2, 0.04 * width);
  };
  const Tensors shifted = source(RandomTranslation(0.2, {0.1, 0.3}), 0);
  expect_uniform(shifted[0] / -21, -0.2, 0.2);
  expect_uniform(shifted[1] / -21, 0.1, 0.3);
  const Tensors zoomed = source(RandomZoom(0.5), 4);
  expect_uniform(zoomed[0] / 4, 0.5, 1.5);
  EXPECT_LT(relative_error(zoomed[0].to_array(), zoomed[1].to_array()), kOutputTolerance);
  // The difference is 8 times the sine of the angle, which is the angle itself for so small a turn.
  const Tensors turned = source(RandomRotation(0.01), 4);
  expect_uniform((turned[0] - turned[1]) / 8, -0.0628, 0.0628);
}

TEST_F(RandomLayers, RecurrentDropoutKeepsOneMaskForAllSteps) {
  // With these weights each step adds its input, after dropout, to the state.
  const SimpleRNN adder(
      1, {.activation = "linear", .kernel_initializer = "ones", .recurrent_initializer = "ones", .dropout = 0.5});
  const std::vector<float> totals = in_training(adder, ones({400, 5, 1})).to_array().to_vector();
  EXPECT_NEAR(std::ranges::count(totals, 0.0F), 200, 40);
  EXPECT_EQ(std::ranges::count(totals, 0.0F) + std::ranges::count(totals, 10.0F), 400);

  // Here the state is dropped or doubled at every step: the total is 1, or 1 + 2 + 4.
  const SimpleRNN doubler(1, {.activation = "linear",
                              .kernel_initializer = "ones",
                              .recurrent_initializer = "ones",
                              .recurrent_dropout = 0.5});
  const std::vector<float> sums = in_training(doubler, ones({400, 3, 1})).to_array().to_vector();
  EXPECT_NEAR(std::ranges::count(sums, 1.0F), 200, 40);
  EXPECT_EQ(std::ranges::count(sums, 1.0F) + std::ranges::count(sums, 7.0F), 400);
}

TEST_F(RandomLayers, DropoutInsideALayerChangesOnlyTraining) {
  const Tensors x(2, random_array({4, 5, 3}, 1));
  for (const Layer& layer :
       std::vector<Layer>{LSTM(3, {.dropout = 0.5}), GRU(3, {.recurrent_dropout = 0.5}),
                          Bidirectional(GRU(3, {.dropout = 0.5})), MultiHeadAttention(2, 2, {.dropout = 0.5})}) {
    const auto output = [&](bool training) {
      ForwardPass pass;
      return layer
          .compute(layer.class_name() == "MultiHeadAttention" ? x : Tensors{x[0]}, {.training = training}, pass)[0]
          .to_array();
    };
    EXPECT_EQ(output(false), output(false)) << layer.name();
    EXPECT_GT(relative_error(output(true), output(false)), 0.01) << layer.name();
  }
}

}  // namespace
}  // namespace kerata::test
