#include <set>

#include "kerata/kerata.h"
#include "support/testing.h"

// The draws of the image layers, which the comparison with Keras has to fix.
namespace kerata::test {
namespace {

constexpr std::int64_t kImages = 2000;

// Each image has the row's number, or the given value, in every pixel.
Tensor trained_on_flat(const Layer& layer, const Tensor& values) {
  set_random_seed(3);
  return layer(broadcast_to(values, {kImages, 8, 8, 3}), {.training = true});
}

TEST(ImageDraws, HaveTheirRangesAndProbabilities) {
  const Tensor brighter = trained_on_flat(RandomBrightness({-0.1, 0.3}), 100.0);
  EXPECT_NEAR(min(brighter).item(), 100 - 25.5, 1);
  EXPECT_NEAR(max(brighter).item(), 100 + 76.5, 1);
  // One number is a range from 0, so half of 0.6 are inverted.
  EXPECT_NEAR(mean(trained_on_flat(RandomInvert(0.6), 0.0)).item() / 255, 0.3, 0.04);
  const Layer erasing = RandomErasing({.factor = {1, 1}, .scale = {0.25, 0.25}, .fill_value = {{1}}});
  EXPECT_NEAR(mean(trained_on_flat(erasing, 0.0)).item(), 0.25, 0.01);
}

TEST(ImageDraws, MixEachImageWithAnother) {
  const Tensor halves = reshape(cast(mod(arange(kImages), 2), DType::Float32), {-1, 1, 1, 1});
  // With a uniform share, a pixel moves by a half on average, when its partner is of the other kind.
  EXPECT_NEAR(mean(abs(trained_on_flat(MixUp({.alpha = 1}), halves) - halves)).item(), 0.25, 0.03);
  EXPECT_NEAR(mean(abs(trained_on_flat(CutMix({.factor = {1, 1}}), halves) - halves)).item(), 0.25, 0.03);
}

TEST(RandomCrop, ReachesEveryPlace) {
  const Layer crop = RandomCrop(2, 2);
  const Tensor image = reshape(cast(arange(9), DType::Float32), {1, 3, 3, 1});
  const auto corner = function([&](const Tensor& x) { return min(crop(x, {.training = true})); });
  EXPECT_EQ(crop(image, {.training = true}).to_array().shape(), (Shape{1, 2, 2, 1}));
  std::set<double> corners;
  for (int draw = 0; draw < 60; ++draw) corners.insert(corner(image).item());
  EXPECT_EQ(corners, (std::set<double>{0, 1, 3, 4}));
}

}  // namespace
}  // namespace kerata::test
