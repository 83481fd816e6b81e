#include "kerata/layers/histogram.h"
#include "kerata/layers/random_color.h"
#include "kerata/layers/random_warp.h"
#include "nn/layers/image_layer.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

class RandomColorJitterLayer : public ImageLayer {
 public:
  explicit RandomColorJitterLayer(RandomColorJitterOptions options = {})
      : ImageLayer(options), options_(std::move(options)) {}

 private:
  void describe_own(Fields& fields) override {
    fields("brightness_factor", options_.brightness_factor);
    if (!fields.reading() && options_.contrast_factor)
      options_.contrast_factor = starting_at(0, *options_.contrast_factor);
    fields("contrast_factor", options_.contrast_factor);
    fields("saturation_factor", options_.saturation_factor);
    if (!fields.reading() && options_.hue_factor) options_.hue_factor = starting_at(0, *options_.hue_factor);
    fields("hue_factor", options_.hue_factor);
  }
  void check_own() const override { parts(); }

  std::vector<Layer> parts() const {
    const RandomColorOptions shared{.value_range = value_range(), .seed = seed(), .name = "part"};
    std::vector<Layer> layers;
    if (options_.brightness_factor) layers.push_back(RandomBrightness(*options_.brightness_factor, shared));
    if (options_.contrast_factor) layers.push_back(RandomContrast(*options_.contrast_factor, shared));
    if (options_.saturation_factor) layers.push_back(RandomSaturation(*options_.saturation_factor, shared));
    if (options_.hue_factor) layers.push_back(RandomHue(*options_.hue_factor, shared));
    return layers;
  }

  Tensor transform(const Tensor& images, const ImageDraws& draws) const override {
    Tensor y = images;
    for (const Layer& part : parts()) y = draws.call().invoke(part, {y}).at(0);
    return y;
  }

  RandomColorJitterOptions options_;
};

class RandAugmentLayer : public ImageLayer {
 public:
  explicit RandAugmentLayer(RandAugmentOptions options = {}) : ImageLayer(options), options_(std::move(options)) {}

 private:
  void describe_own(Fields& fields) override {
    fields("num_ops", options_.num_ops);
    fields("interpolation", options_.interpolation);
    describe_range(fields, "factor", options_.factor, 0);
  }
  void check_own() const override {
    constexpr std::int64_t kMostOps = 16;  // Each holds all eleven in the graph.
    if (options_.num_ops < 0 || options_.num_ops > kMostOps)
      reject("num_ops must be from 0 to {}, found {}", kMostOps, options_.num_ops);
    expect_within("factor", starting_at(0, options_.factor), {0, 1});
    parts();
  }

  std::vector<Layer> parts() const {
    const FactorRange factor = starting_at(0, options_.factor);
    const RandomWarpOptions warp{.interpolation = options_.interpolation, .seed = seed(), .name = "part"};
    const RandomColorOptions color{.value_range = value_range(), .seed = seed(), .name = "part"};
    return {RandomShear(factor, factor, warp),
            RandomTranslation(factor, factor, warp),
            RandomRotation(factor, warp),
            RandomBrightness(factor, color),
            RandomColorDegeneration(factor, color),
            RandomContrast(factor, color),
            RandomSharpness(factor, color),
            RandomPosterization(std::max(1.0, std::floor(8 * factor.upper)), color),
            Solarization({.addition_factor = factor,
                          .threshold_factor = factor,
                          .value_range = value_range(),
                          .seed = seed(),
                          .name = "part"}),
            AutoContrast({.value_range = value_range(), .name = "part"}),
            Equalization({.value_range = value_range(), .name = "part"})};
  }

  Tensor transform(const Tensor& images, const ImageDraws& draws) const override {
    const std::vector<Layer> layers = parts();
    Tensor y = images;
    for (std::int64_t op = 0; op < options_.num_ops; ++op) {
      const Tensor choice = floor(draws.shared({0, static_cast<double>(layers.size())})), before = y;
      for (std::size_t i = 0; i < layers.size(); ++i)
        y = where(choice == i, draws.call().invoke(layers[i], {before}).at(0), y);
    }
    return y;
  }

  RandAugmentOptions options_;
};

const Registration<RandomColorJitterLayer> random_color_jitter_registration{"RandomColorJitter"};
const Registration<RandAugmentLayer> rand_augment_registration{"RandAugment"};

}  // namespace

RandomColorJitter::RandomColorJitter(const RandomColorJitterOptions& options)
    : Layer(std::make_shared<RandomColorJitterLayer>(options), options) {}

RandAugment::RandAugment(const RandAugmentOptions& options)
    : Layer(std::make_shared<RandAugmentLayer>(options), options) {}

}  // namespace kerata
