#include "kerata/layers/random_warp.h"

#include <numbers>

#include "nn/layers/checks.h"
#include "nn/layers/image_layer.h"
#include "nn/ranges.h"
#include "tensor/ops/images.h"

namespace kerata {
namespace {

using image::ImagePoints;

void expect_factor(std::string_view option, const FactorRange& range) { expect_within(option, range, {-1, 1}); }

class RandomWarpLayer : public ImageLayer {
 public:
  void describe_own(Fields& fields) override {
    fields("fill_mode", options_.fill_mode);
    fields("interpolation", options_.interpolation);
    fields("fill_value", options_.fill_value);
  }

  void check_own() const override {
    expect_one_of("fill_mode", options_.fill_mode, {"reflect", "wrap", "nearest", "constant"});
    expect_one_of("interpolation", options_.interpolation, {"bilinear", "nearest"});
  }

  bool has_value_range() const override { return false; }

  Tensor transform(const Tensor& x, const ImageDraws& draws) const final {
    const Size2D size(x.shape()[1], x.shape()[2]);
    const double middle_row = static_cast<double>(size.height - 1) / 2;
    const double middle_column = static_cast<double>(size.width - 1) / 2;
    const ImagePoints places = image::pixel_places(x.shape());
    const ImagePoints grid{places.row - middle_row, places.column - middle_column};
    const ImagePoints from =
        source(grid, size, [&](const FactorRange& range) { return squeeze(draws.each(range), -1); });
    return image::sample(x, {from.row + middle_row, from.column + middle_column},
                         image::named<image::Interpolation>(options_.interpolation),
                         image::named<image::FillMode>(options_.fill_mode), options_.fill_value);
  }

 protected:
  // Gives a number from the range for each image.
  using Draw = std::function<Tensor(const FactorRange&)>;

  explicit RandomWarpLayer(RandomWarpOptions options) : ImageLayer(options), options_(std::move(options)) {}

  // Where the output's pixels come from. Both count from the image's centre.
  virtual ImagePoints source(const ImagePoints& pixels, Size2D size, const Draw& draw) const = 0;

 private:
  RandomWarpOptions options_;
};

class RandomTranslationLayer : public RandomWarpLayer {
 public:
  explicit RandomTranslationLayer(FactorRange height = 0, FactorRange width = 0, const RandomWarpOptions& options = {})
      : RandomWarpLayer(options), height_(height), width_(width) {}

  void describe_own(Fields& fields) override {
    fields("height_factor", height_);
    fields("width_factor", width_);
    RandomWarpLayer::describe_own(fields);
  }

  void check_own() const override {
    expect_factor("height_factor", height_);
    expect_factor("width_factor", width_);
    RandomWarpLayer::check_own();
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

  void describe_own(Fields& fields) override {
    fields("factor", turns_);
    RandomWarpLayer::describe_own(fields);
  }

  void check_own() const override {
    expect_factor("factor", turns_);
    RandomWarpLayer::check_own();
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

  void describe_own(Fields& fields) override {
    fields("height_factor", height_);
    fields("width_factor", width_);
    RandomWarpLayer::describe_own(fields);
  }

  void check_own() const override {
    expect_factor("height_factor", height_);
    expect_factor("width_factor", width_.value_or(0));
    if (height_.lower == -1 || width_.value_or(0).lower == -1) reject("a factor must be more than -1, found -1");
    RandomWarpLayer::check_own();
  }

 private:
  ImagePoints source(const ImagePoints& pixels, Size2D /*size*/, const Draw& draw) const override {
    const Tensor vertical = 1.0 + draw(height_);
    return {pixels.row * vertical, pixels.column * (width_ ? 1.0 + draw(*width_) : vertical)};
  }

  FactorRange height_;
  std::optional<FactorRange> width_;
};

class RandomShearLayer : public RandomWarpLayer {
 public:
  explicit RandomShearLayer(FactorRange x = 0, FactorRange y = 0, const RandomWarpOptions& options = {})
      : RandomWarpLayer(options), x_(x), y_(y) {}

  void describe_own(Fields& fields) override {
    for (const auto& [key, range] : {std::pair("x_factor", &x_), std::pair("y_factor", &y_)}) {
      // Keras takes a negative end only from a single number.
      if (!fields.reading() && range->lower == -range->upper) {
        fields(key, range->upper);
      } else {
        fields(key, *range);
      }
    }
    RandomWarpLayer::describe_own(fields);
  }

  void check_own() const override {
    expect_within("x_factor", starting_at(0, x_), {0, 1});
    expect_within("y_factor", starting_at(0, y_), {0, 1});
    RandomWarpLayer::check_own();
  }

 private:
  // The top left corner stays in place.
  ImagePoints source(const ImagePoints& pixels, Size2D size, const Draw& draw) const override {
    const Tensor direction = where(draw({0, 1}) > 0.5, -1.0, 1.0);
    const Tensor row = pixels.row + static_cast<double>(size.height - 1) / 2,
                 column = pixels.column + static_cast<double>(size.width - 1) / 2;
    const Tensor down = direction * draw(y_) * column;
    return {pixels.row + down, pixels.column + direction * draw(x_) * row};
  }

  FactorRange x_, y_;
};

const Registration<RandomShearLayer> random_shear_registration{"RandomShear"};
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

RandomShear::RandomShear(FactorRange x_factor, FactorRange y_factor, const RandomWarpOptions& options)
    : Layer(std::make_shared<RandomShearLayer>(x_factor, y_factor, options), options) {}

}  // namespace kerata
