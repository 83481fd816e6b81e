#include "kerata/layers/random_warp.h"

#include <numbers>

#include "nn/layers/checks.h"
#include "nn/layers/shared_fields.h"
#include "tensor/ops/images.h"

namespace kerata {
namespace {

using image::ImagePoints;

void expect_factor(std::string_view option, const FactorRange& range) {
  if (!(range.lower >= -1 && range.upper <= 1)) {
    reject("{} must lie within -1 to 1, found {} to {}", option, range.lower, range.upper);
  }
}

class RandomWarpLayer : public UnaryLayer {
 public:
  void describe_options(Fields& fields) override {
    fields("fill_mode", options_.fill_mode);
    fields("interpolation", options_.interpolation);
    fields("seed", options_.seed);
    fields("fill_value", options_.fill_value);
    describe_data_format(fields);
    fields.ignored("bounding_box_format");
    fields.ignored("value_range");  // Early Keras 3 writes it for RandomRotation, and never reads it.
  }

  void check() const override {
    expect_one_of("fill_mode", options_.fill_mode, {"reflect", "wrap", "nearest", "constant"});
    expect_one_of("interpolation", options_.interpolation, {"bilinear", "nearest"});
  }

  Tensor call(const Tensor& x, Call& call) const final {
    expect_rank(x.shape(), 4);
    if (!call.training()) return x;
    const Size2D size(x.shape()[1], x.shape()[2]);
    const double middle_row = static_cast<double>(size.height - 1) / 2;
    const double middle_column = static_cast<double>(size.width - 1) / 2;
    const ImagePoints places = image::pixel_places(x.shape());
    const ImagePoints grid{places.row - middle_row, places.column - middle_column};
    const ImagePoints from = source(grid, size, [&](const FactorRange& range) {
      return call.uniform({x.shape()[0], 1, 1}, {.seed = options_.seed}) * (range.upper - range.lower) + range.lower;
    });
    return image::sample(x, {from.row + middle_row, from.column + middle_column},
                         image::named<image::Interpolation>(options_.interpolation),
                         image::named<image::FillMode>(options_.fill_mode), options_.fill_value);
  }

 protected:
  // Gives a number from the range for each image.
  using Draw = std::function<Tensor(const FactorRange&)>;

  explicit RandomWarpLayer(RandomWarpOptions options) : options_(std::move(options)) {}

  // Where the output's pixels come from. Both count from the image's centre.
  virtual ImagePoints source(const ImagePoints& pixels, Size2D size, const Draw& draw) const = 0;

 private:
  RandomWarpOptions options_;
};

class RandomTranslationLayer : public RandomWarpLayer {
 public:
  explicit RandomTranslationLayer(FactorRange height = 0, FactorRange width = 0, const RandomWarpOptions& options = {})
      : RandomWarpLayer(options), height_(height), width_(width) {}

  void describe_options(Fields& fields) override {
    fields("height_factor", height_);
    fields("width_factor", width_);
    RandomWarpLayer::describe_options(fields);
  }

  void check() const override {
    expect_factor("height_factor", height_);
    expect_factor("width_factor", width_);
    RandomWarpLayer::check();
  }

 private:
  ImagePoints source(const ImagePoints& pixels, Size2D size, const Draw& draw) const override {
    return {pixels.row - draw(height_) * size.height, pixels.column - draw(width_) * size.width};
  }

  FactorRange height_, width_;
};

class RandomRotationLayer : public RandomWarpLayer {
 public:
  explicit RandomRotationLayer(FactorRange turns = 0, const RandomWarpOptions& options = {})
      : RandomWarpLayer(options), turns_(turns) {}

  void describe_options(Fields& fields) override {
    fields("factor", turns_);
    RandomWarpLayer::describe_options(fields);
  }

  void check() const override {
    expect_factor("factor", turns_);
    RandomWarpLayer::check();
  }

 private:
  ImagePoints source(const ImagePoints& pixels, Size2D /*size*/, const Draw& draw) const override {
    const Tensor angle = draw(turns_) * (2 * std::numbers::pi);
    const Tensor sine = sin(angle), cosine = cos(angle);
    return {cosine * pixels.row + sine * pixels.column, cosine * pixels.column - sine * pixels.row};
  }

  FactorRange turns_;
};

class RandomZoomLayer : public RandomWarpLayer {
 public:
  explicit RandomZoomLayer(FactorRange height = 0, std::optional<FactorRange> width = {},
                           const RandomWarpOptions& options = {})
      : RandomWarpLayer(options), height_(height), width_(width) {}

  void describe_options(Fields& fields) override {
    fields("height_factor", height_);
    fields("width_factor", width_);
    RandomWarpLayer::describe_options(fields);
  }

  void check() const override {
    expect_factor("height_factor", height_);
    expect_factor("width_factor", width_.value_or(0));
    if (height_.lower == -1 || width_.value_or(0).lower == -1) reject("a factor must be more than -1, found -1");
    RandomWarpLayer::check();
  }

 private:
  ImagePoints source(const ImagePoints& pixels, Size2D /*size*/, const Draw& draw) const override {
    const Tensor vertical = 1.0 + draw(height_);
    return {pixels.row * vertical, pixels.column * (width_ ? 1.0 + draw(*width_) : vertical)};
  }

  FactorRange height_;
  std::optional<FactorRange> width_;
};

const Registration<RandomTranslationLayer> random_translation_registration{"RandomTranslation"};
const Registration<RandomRotationLayer> random_rotation_registration{"RandomRotation"};
const Registration<RandomZoomLayer> random_zoom_registration{"RandomZoom"};

}  // namespace

Config to_config(const FactorRange& range) { return Config::List{range.lower, range.upper}; }

void from_config(const Config& config, FactorRange& range) {
  std::vector<double> ends;
  from_config(config, ends);
  if (ends.empty() || ends.size() > 2) reject("expected a number or a pair, found {}", config.dump());
  range = ends.size() == 1 ? FactorRange(ends[0]) : FactorRange(ends[0], ends[1]);
}

RandomTranslation::RandomTranslation(FactorRange height_factor, FactorRange width_factor,
                                     const RandomWarpOptions& options)
    : Layer(std::make_shared<RandomTranslationLayer>(height_factor, width_factor, options), options) {}

RandomRotation::RandomRotation(FactorRange factor, const RandomWarpOptions& options)
    : Layer(std::make_shared<RandomRotationLayer>(factor, options), options) {}

RandomZoom::RandomZoom(FactorRange factor, const RandomWarpOptions& options)
    : Layer(std::make_shared<RandomZoomLayer>(factor, std::nullopt, options), options) {}

RandomZoom::RandomZoom(FactorRange height_factor, FactorRange width_factor, const RandomWarpOptions& options)
    : Layer(std::make_shared<RandomZoomLayer>(height_factor, width_factor, options), options) {}

}  // namespace kerata
