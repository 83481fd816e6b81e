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

constexpr std::int64_t kMostChanges = 32;  // Each holds all the choices in the graph.

template <class Options>
std::vector<Layer> changes_for(const Options& options, const RandomColorOptions& color, bool with_color_changes) {
  const FactorRange factor = starting_at(0, options.factor);
  const RandomWarpOptions warp{.interpolation = options.interpolation, .seed = color.seed, .name = "part"};
  std::vector<Layer> layers{RandomShear(factor, factor, warp),
                            RandomTranslation(factor, factor, warp),
                            RandomRotation(factor, warp),
                            RandomPosterization(std::max(1.0, std::floor(8 * factor.upper)), color),
                            Solarization({.addition_factor = factor,
                                          .threshold_factor = factor,
                                          .value_range = color.value_range,
                                          .seed = color.seed,
                                          .name = "part"}),
                            AutoContrast({.value_range = color.value_range, .name = "part"}),
                            Equalization({.value_range = color.value_range, .name = "part"})};
  if (with_color_changes) {
    layers.insert(layers.end(), {RandomBrightness(factor, color), RandomColorDegeneration(factor, color),
                                 RandomContrast(factor, color), RandomSharpness(factor, color)});
  }
  return layers;
}

// So many times, one of `layers` for the whole batch. Any further choices change nothing.
Tensor changed_at_random(Tensor images, const std::vector<Layer>& layers, std::int64_t times, double choices,
                         const ImageDraws& draws) {
  for (std::int64_t time = 0; time < times; ++time) {
    const Tensor choice = floor(draws.shared({0, choices})), before = images;
    for (std::size_t i = 0; i < layers.size(); ++i)
      images = where(choice == i, draws.call().invoke(layers[i], {before}).at(0), images);
  }
  return images;
}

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
    if (options_.num_ops < 0 || options_.num_ops > kMostChanges)
      reject("num_ops must be from 0 to {}, found {}", kMostChanges, options_.num_ops);
    expect_within("factor", starting_at(0, options_.factor), {0, 1});
    parts();
  }

  std::vector<Layer> parts() const {
    return changes_for(options_, {.value_range = value_range(), .seed = seed(), .name = "part"}, true);
  }

  Tensor transform(const Tensor& images, const ImageDraws& draws) const override {
    const std::vector<Layer> layers = parts();
    return changed_at_random(images, layers, options_.num_ops, layers.size(), draws);
  }

  RandAugmentOptions options_;
};

class AugMixLayer : public ImageLayer {
 public:
  explicit AugMixLayer(AugMixOptions options = {}) : ImageLayer(options), options_(std::move(options)) {}

 private:
  void describe_own(Fields& fields) override {
    fields("num_chains", options_.num_chains);
    fields("chain_depth", options_.chain_depth);
    fields("alpha", options_.alpha);
    fields("all_ops", options_.all_ops);
    fields("interpolation", options_.interpolation);
    describe_range(fields, "factor", options_.factor, 0);
  }
  void check_own() const override {
    expect_at_least("num_chains", options_.num_chains, 1);
    expect_at_least("chain_depth", options_.chain_depth, 0);
    if (std::max<std::int64_t>(options_.chain_depth, 1) > kMostChanges / options_.num_chains)
      reject("num_chains times chain_depth must be at most {}", kMostChanges);
    expect_positive("alpha", options_.alpha);
    expect_within("factor", starting_at(0, options_.factor), {0, 1});
    parts();
  }

  std::vector<Layer> parts() const {
    return changes_for(options_, {.value_range = value_range(), .seed = seed(), .name = "part"}, options_.all_ops);
  }

  Tensor transform(const Tensor& images, const ImageDraws& draws) const override {
    const std::vector<Layer> layers = parts();
    // A small alpha can make every amount underflow.
    const Tensor amounts =
        random::gamma({options_.num_chains}, options_.alpha, DType::Float32, draws.call().seed()) + 1e-30;
    Tensor mixed = 0.0;
    for (const Tensor& share : unstack(amounts / sum(amounts))) {
      mixed = mixed + share * changed_at_random(images, layers, options_.chain_depth, layers.size() + 1, draws);
    }
    const Tensor own = random::beta({}, options_.alpha, options_.alpha, DType::Float32, draws.call().seed());
    return clipped(own * images + (1 - own) * mixed);
  }

  AugMixOptions options_;
};

const Registration<AugMixLayer> aug_mix_registration{"AugMix"};
const Registration<RandomColorJitterLayer> random_color_jitter_registration{"RandomColorJitter"};
const Registration<RandAugmentLayer> rand_augment_registration{"RandAugment"};

}  // namespace

RandomColorJitter::RandomColorJitter(const RandomColorJitterOptions& options)
    : Layer(std::make_shared<RandomColorJitterLayer>(options), options) {}

RandAugment::RandAugment(const RandAugmentOptions& options)
    : Layer(std::make_shared<RandAugmentLayer>(options), options) {}

AugMix::AugMix(const AugMixOptions& options) : Layer(std::make_shared<AugMixLayer>(options), options) {}

}  // namespace kerata
