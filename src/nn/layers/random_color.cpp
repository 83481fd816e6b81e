#include "kerata/layers/random_color.h"
#include "nn/layers/image_layer.h"
#include "nn/ranges.h"
#include "tensor/ops/normalization.h"

namespace kerata {
namespace {

Tensor change_hsv(const Tensor& images, int channel, const std::function<Tensor(const Tensor&)>& change) {
  Tensors channels = split(image::rgb_to_hsv(images), 3, -1);
  channels[channel] = change(channels[channel]);
  return image::hsv_to_rgb(concatenate(channels, -1));
}

class RandomBrightnessLayer : public FactorLayer {
 public:
  explicit RandomBrightnessLayer(FactorRange factor = 0, const RandomColorOptions& options = {})
      : FactorLayer(factor, options, -1) {}

 private:
  Tensor transform(const Tensor& images, const ImageDraws& draws) const override {
    return clipped(images + draws.each(factor()) * (value_range().upper - value_range().lower));
  }
};

class RandomContrastLayer : public FactorLayer {
 public:
  explicit RandomContrastLayer(FactorRange factor = 0, const RandomColorOptions& options = {})
      : FactorLayer(factor, options) {}

 private:
  Tensor transform(const Tensor& images, const ImageDraws& draws) const override {
    const Tensor middle = mean(images, {1, 2}, true);
    return clipped((images - middle) * draws.each({1 - factor().lower, 1 + factor().upper}) + middle);
  }
};

class RandomColorDegenerationLayer : public FactorLayer {
 public:
  explicit RandomColorDegenerationLayer(FactorRange factor = 0, const RandomColorOptions& options = {})
      : FactorLayer(factor, options, -1) {}

 private:
  Tensor transform(const Tensor& images, const ImageDraws& draws) const override {
    return clipped(images + draws.each(factor()) * (image::rgb_to_grayscale(images) - images));
  }
};

class RandomHueLayer : public FactorLayer {
 public:
  explicit RandomHueLayer(FactorRange factor = 0, const RandomColorOptions& options = {})
      : FactorLayer(factor, options) {}

 private:
  Tensor transform(const Tensor& images, const ImageDraws& draws) const override {
    const Tensor direction = draws.signs();
    const Tensor turn = direction * draws.each(factor()) / 2;
    const Tensor turned =
        change_hsv(scaled_to(1, images), 0, [&](const Tensor& hue) { return hue + turn - floor(hue + turn); });
    return scaled_from(1, clip(turned, 0, 1));
  }
};

class RandomSaturationLayer : public FactorLayer {
 public:
  explicit RandomSaturationLayer(FactorRange factor = 0, const RandomColorOptions& options = {})
      : FactorLayer(factor, options, -1) {}

 private:
  Tensor transform(const Tensor& images, const ImageDraws& draws) const override {
    const Tensor share = draws.each(factor());
    return change_hsv(
        images, 1, [&](const Tensor& saturation) { return clipped(saturation * share / (1 - share + kKerasEpsilon)); });
  }
};

class RandomInvertLayer : public FactorLayer {
 public:
  explicit RandomInvertLayer(FactorRange factor = 0, const RandomColorOptions& options = {})
      : FactorLayer(factor, options) {}

 private:
  Tensor transform(const Tensor& images, const ImageDraws& draws) const override {
    return where(draws.chosen(factor()), value_range().upper - images, images);
  }
};

class RandomPosterizationLayer : public FactorLayer {
 public:
  explicit RandomPosterizationLayer(FactorRange factor = 1, const RandomColorOptions& options = {})
      : FactorLayer(factor, options, 1, 8) {}

 private:
  // Keras on TensorFlow takes only integers.
  void describe_own(Fields& fields) override {
    if (fields.reading()) return FactorLayer::describe_own(fields);
    std::vector<std::int64_t> bits{std::llround(factor().lower), std::llround(factor().upper)};
    fields("factor", bits);
  }
  void check_own() const override {
    FactorLayer::check_own();
    if (factor().lower != std::round(factor().lower) || factor().upper != std::round(factor().upper))
      reject("factor must be a whole number of bits");
  }

  Tensor transform(const Tensor& images, const ImageDraws& draws) const override {
    const Tensor step = power(2, 8 - floor(draws.each(factor())));
    return scaled_from(255, floor(stop_gradient(clip(scaled_to(255, images), 0, 255)) / round(step)) * round(step));
  }
};

class RandomSharpnessLayer : public FactorLayer {
 public:
  explicit RandomSharpnessLayer(FactorRange factor = 0, const RandomColorOptions& options = {})
      : FactorLayer(factor, options) {}

 private:
  Tensor transform(const Tensor& images, const ImageDraws& draws) const override {
    const Tensor weights = Array({3, 3, 1, 1}, std::vector<float>{1, 1, 1, 1, 5, 1, 1, 1, 1});
    const Tensor smooth =
        depthwise_conv(images, broadcast_to(weights / 13, {3, 3, images.shape()[-1], 1}), {.padding = Padding::Same});
    return clipped(images + (1 - 2 * draws.each(factor())) * (smooth - images));
  }
};

class RandomGrayscaleLayer : public ImageLayer {
 public:
  explicit RandomGrayscaleLayer(double factor = 0.5, const RandomImageOptions& options = {})
      : ImageLayer(options), factor_(factor) {}

 private:
  void describe_own(Fields& fields) override { fields("factor", factor_); }
  void check_own() const override { expect_fraction("factor", factor_); }
  bool has_value_range() const override { return false; }

  Tensor transform(const Tensor& images, const ImageDraws& draws) const override {
    return where(draws.each() < factor_, image::rgb_to_grayscale(images), images);
  }

  double factor_;
};

const Registration<RandomBrightnessLayer> random_brightness_registration{"RandomBrightness"};
const Registration<RandomContrastLayer> random_contrast_registration{"RandomContrast"};
const Registration<RandomColorDegenerationLayer> random_color_degeneration_registration{"RandomColorDegeneration"};
const Registration<RandomHueLayer> random_hue_registration{"RandomHue"};
const Registration<RandomSaturationLayer> random_saturation_registration{"RandomSaturation"};
const Registration<RandomInvertLayer> random_invert_registration{"RandomInvert"};
const Registration<RandomPosterizationLayer> random_posterization_registration{"RandomPosterization"};
const Registration<RandomSharpnessLayer> random_sharpness_registration{"RandomSharpness"};
const Registration<RandomGrayscaleLayer> random_grayscale_registration{"RandomGrayscale"};

}  // namespace

RandomBrightness::RandomBrightness(FactorRange factor, const RandomColorOptions& options)
    : Layer(std::make_shared<RandomBrightnessLayer>(factor, options), options) {}

RandomContrast::RandomContrast(FactorRange factor, const RandomColorOptions& options)
    : Layer(std::make_shared<RandomContrastLayer>(factor, options), options) {}

RandomColorDegeneration::RandomColorDegeneration(FactorRange factor, const RandomColorOptions& options)
    : Layer(std::make_shared<RandomColorDegenerationLayer>(factor, options), options) {}

RandomHue::RandomHue(FactorRange factor, const RandomColorOptions& options)
    : Layer(std::make_shared<RandomHueLayer>(factor, options), options) {}

RandomSaturation::RandomSaturation(FactorRange factor, const RandomColorOptions& options)
    : Layer(std::make_shared<RandomSaturationLayer>(factor, options), options) {}

RandomInvert::RandomInvert(FactorRange factor, const RandomColorOptions& options)
    : Layer(std::make_shared<RandomInvertLayer>(factor, options), options) {}

RandomPosterization::RandomPosterization(FactorRange factor, const RandomColorOptions& options)
    : Layer(std::make_shared<RandomPosterizationLayer>(factor, options), options) {}

RandomSharpness::RandomSharpness(FactorRange factor, const RandomColorOptions& options)
    : Layer(std::make_shared<RandomSharpnessLayer>(factor, options), options) {}

RandomGrayscale::RandomGrayscale(double factor, const RandomImageOptions& options)
    : Layer(std::make_shared<RandomGrayscaleLayer>(factor, options), options) {}

}  // namespace kerata
