#include "kerata/layers/histogram.h"
#include "nn/layers/image_layer.h"
#include "nn/ranges.h"
#include "tensor/ops/gathers.h"

namespace kerata {
namespace {

class AutoContrastLayer : public ImageLayer {
 public:
  explicit AutoContrastLayer(const AutoContrastOptions& options = {}) : ImageLayer(options) {}

 private:
  bool is_random() const override { return false; }
  bool acts_in_inference() const override { return true; }

  Tensor transform(const Tensor& images, const ImageDraws& /*draws*/) const override {
    const Tensor low = min(images, {1, 2}, true), spread = max(images, {1, 2}, true) - low;
    return where(spread > 0, scaled_from(1, (images - low) / where(spread > 0, spread, 1)), images);
  }
};

class EqualizationLayer : public ImageLayer {
 public:
  explicit EqualizationLayer(EqualizationOptions options = {}) : ImageLayer(options), options_(std::move(options)) {}

 private:
  void describe_own(Fields& fields) override { fields("bins", options_.bins); }
  void check_own() const override {
    constexpr std::int64_t kMostBins = 1 << 16;
    if (options_.bins < 1 || options_.bins > kMostBins)
      reject("bins must be from 1 to {}, found {}", kMostBins, options_.bins);
  }
  bool is_random() const override { return false; }

  Tensor transform(const Tensor& images, const ImageDraws& /*draws*/) const override {
    const std::int64_t bins = options_.bins, channels = images.shape()[-1];
    const Tensor bin =
        cast(clip(scaled_to(255, images) * (bins - 1) / 255, 0, bins - 1), DType::Int32) + bins * arange(channels);
    const Tensor counts =
        reshape(segment_sum(ones({bin.shape().elements()}, DType::Int32), reshape(bin, {-1}), channels * bins),
                {channels, bins});
    const Tensor below = cumsum(counts, 1), all = max(below, 1, true);
    const Tensor first = min(where(below > 0, below, all), 1, true);
    const Tensor table = clip(round(cast(below - first, DType::Float32) * 255 / maximum(all - first, 1)), 0, 255);
    return where(reshape(all == first, {channels}), images,
                 scaled_from(255, tensor::take_clamped(reshape(table, {-1}), bin)));
  }

  EqualizationOptions options_;
};

class SolarizationLayer : public ImageLayer {
 public:
  explicit SolarizationLayer(SolarizationOptions options = {}) : ImageLayer(options), options_(std::move(options)) {}

 private:
  void describe_own(Fields& fields) override {
    describe_range(fields, "addition_factor", options_.addition_factor, 0);
    describe_range(fields, "threshold_factor", options_.threshold_factor, 0);
  }
  void check_own() const override {
    expect_within("addition_factor", starting_at(0, options_.addition_factor), {0, 1});
    expect_within("threshold_factor", starting_at(0, options_.threshold_factor), {0, 1});
  }

  Tensor transform(const Tensor& images, const ImageDraws& draws) const override {
    // Keras scales only the upper end to the pixels' range.
    const auto draw = [&](const FactorRange& given) {
      return draws.each({starting_at(0, given).lower, given.upper * 255});
    };
    const Tensor raised = clip(scaled_to(255, images) + draw(options_.addition_factor), 0, 255);
    return scaled_from(255, where(raised < draw(options_.threshold_factor), raised, 255 - raised));
  }

  SolarizationOptions options_;
};

const Registration<AutoContrastLayer> auto_contrast_registration{"AutoContrast"};
const Registration<EqualizationLayer> equalization_registration{"Equalization"};
const Registration<SolarizationLayer> solarization_registration{"Solarization"};

}  // namespace

AutoContrast::AutoContrast(const AutoContrastOptions& options)
    : Layer(std::make_shared<AutoContrastLayer>(options), options) {}

Equalization::Equalization(const EqualizationOptions& options)
    : Layer(std::make_shared<EqualizationLayer>(options), options) {}

Solarization::Solarization(const SolarizationOptions& options)
    : Layer(std::make_shared<SolarizationLayer>(options), options) {}

}  // namespace kerata
