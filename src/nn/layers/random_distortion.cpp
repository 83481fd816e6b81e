#include "kerata/layers/random_distortion.h"
#include "nn/layers/checks.h"
#include "nn/layers/image_layer.h"
#include "nn/ranges.h"
#include "tensor/ops/gathers.h"
#include "tensor/ops/images.h"

namespace kerata {
namespace {

// For each image, the pixels of a rectangle with these shares of its sides, at a random place.
Tensor random_box(const Shape& images, const Tensor& height_share, const Tensor& width_share, const ImageDraws& draws) {
  const auto span = [&](int axis, const Tensor& share) {
    const Tensor length = share * images[axis], start = draws.each() * (images[axis] - length);
    const Tensor places = iota(Shape{1, 1, 1, 1}.with(axis, images[axis]), axis);
    return (places >= start) & (places < start + length);
  };
  const Tensor rows = span(1, height_share);
  return rows & span(2, width_share);
}

Tensor shuffled(const Tensor& images, const ImageDraws& draws) {
  return tensor::take_clamped(images, argsort(reshape(draws.each(), {-1})));
}

Tensor beta_shares(const Tensor& images, const Tensor& alpha, const ImageDraws& draws) {
  return random::beta({images.shape()[0], 1, 1, 1}, alpha, alpha, DType::Float32, draws.call().seed());
}

class RandomGaussianBlurLayer : public ImageLayer {
 public:
  explicit RandomGaussianBlurLayer(RandomGaussianBlurOptions options = {})
      : ImageLayer(options), options_(std::move(options)) {}

 private:
  void describe_own(Fields& fields) override {
    fields("kernel_size", options_.kernel_size);
    describe_range(fields, "factor", options_.factor, 0);
    describe_range(fields, "sigma", options_.sigma, 0);
  }
  void check_own() const override {
    expect_within("factor", starting_at(0, options_.factor), {0, 1});
    expect_within("sigma", starting_at(0, options_.sigma), {0, 1});
    expect_size("kernel_size", options_.kernel_size);
    if (options_.kernel_size.height % 2 == 0 || options_.kernel_size.width % 2 == 0) reject("kernel_size must be odd");
  }

  Tensor transform(const Tensor& images, const ImageDraws& draws) const override {
    const Tensor sigma = draws.shared(starting_at(0, options_.sigma), {2}) + 1e-6;
    return clipped(where(draws.chosen(starting_at(0, options_.factor)),
                         image::gaussian_blur(images, options_.kernel_size, sigma), images));
  }

  RandomGaussianBlurOptions options_;
};

class RandomErasingLayer : public ImageLayer {
 public:
  explicit RandomErasingLayer(RandomErasingOptions options = {}) : ImageLayer(options), options_(std::move(options)) {}

 private:
  void describe_own(Fields& fields) override {
    describe_range(fields, "factor", options_.factor, 0);
    describe_range(fields, "scale", options_.scale, 0);
    std::optional<std::vector<double>>& fill = options_.fill_value;
    if (!fields.reading() && fill && fill->size() == 1) return fields("fill_value", fill->front());
    fields("fill_value", fill);
  }
  void check_own() const override {
    expect_within("factor", starting_at(0, options_.factor), {0, 1});
    expect_within("scale", starting_at(0, options_.scale), {0, 1});
  }

  Tensor paint(const Shape& shape, const ImageDraws& draws) const {
    if (!options_.fill_value) return draws.normal(shape) * value_range().upper;
    const std::vector<double>& values = *options_.fill_value;
    if (values.size() != 1 && std::ssize(values) != shape[-1])
      reject("fill_value has {} numbers, but there are {} channels", values.size(), shape[-1]);
    return Array({std::ssize(values)}, std::vector<float>(values.begin(), values.end()));
  }

  Tensor transform(const Tensor& images, const ImageDraws& draws) const override {
    const FactorRange scale = starting_at(0, options_.scale);
    const Tensor height = sqrt(draws.each(scale)), width = sqrt(draws.each(scale));
    const Tensor box = random_box(images.shape(), height, width, draws), fill = paint(images.shape(), draws);
    return where(box & draws.chosen(starting_at(0, options_.factor)), clipped(fill), images);
  }

  RandomErasingOptions options_;
};

class RandomElasticTransformLayer : public ImageLayer {
 public:
  explicit RandomElasticTransformLayer(RandomElasticTransformOptions options = {})
      : ImageLayer(options), options_(std::move(options)) {}

 private:
  void describe_own(Fields& fields) override {
    fields("interpolation", options_.interpolation);
    fields("fill_mode", options_.fill_mode);
    fields("fill_value", options_.fill_value);
    describe_range(fields, "factor", options_.factor, 0);
    describe_range(fields, "scale", options_.scale, 0);
  }
  void check_own() const override {
    expect_within("factor", starting_at(0, options_.factor), {0, 1});
    expect_within("scale", starting_at(0, options_.scale), {0, 1});
    expect_one_of("interpolation", options_.interpolation, {"bilinear", "nearest"});
    expect_one_of("fill_mode", options_.fill_mode, {"constant", "nearest", "wrap", "mirror", "reflect"});
  }

  Tensor transform(const Tensor& images, const ImageDraws& draws) const override {
    const Shape& shape = images.shape();
    const double reach = 0.1 * std::max(shape[1], shape[2]), width = 0.05 * std::min(shape[1], shape[2]);
    const Tensor scale = draws.shared(starting_at(0, options_.scale)), sigma = maximum(width * scale, 1e-6);
    const std::int64_t widest_kernel = static_cast<std::int64_t>(6 * width * options_.scale.upper) | 1;
    const Tensor noise = image::gaussian_blur(draws.normal(shape.with(3, 2)) * sigma, widest_kernel, sigma);
    const Tensors shift = unstack(reach * scale * noise, {}, -1);
    const image::ImagePoints to = image::pixel_places(shape);
    const Tensor moved = image::sample(images, {to.row + shift[0], to.column + shift[1]},
                                       image::named<image::Interpolation>(options_.interpolation),
                                       image::named<image::FillMode>(options_.fill_mode), options_.fill_value);
    return clipped(where(draws.chosen(starting_at(0, options_.factor)), moved, images));
  }

  RandomElasticTransformOptions options_;
};

class RandomPerspectiveLayer : public ImageLayer {
 public:
  explicit RandomPerspectiveLayer(RandomPerspectiveOptions options = {})
      : ImageLayer(options), options_(std::move(options)) {}

 private:
  void describe_own(Fields& fields) override {
    fields("scale", options_.scale);
    fields("interpolation", options_.interpolation);
    fields("fill_value", options_.fill_value);
    describe_range(fields, "factor", options_.factor, 0);
  }
  void check_own() const override {
    expect_within("factor", starting_at(0, options_.factor), {0, 1});
    expect_fraction("scale", options_.scale);
    expect_one_of("interpolation", options_.interpolation, {"bilinear", "nearest"});
  }
  bool has_value_range() const override { return false; }

  Tensor transform(const Tensor& images, const ImageDraws& draws) const override {
    const auto bottom = static_cast<float>(images.shape()[1] - 1), right = static_cast<float>(images.shape()[2] - 1);
    const Shape shape{images.shape()[0], 4, 2};
    const Tensor corners =
        broadcast_to(Array({4, 2}, std::vector<float>{0, 0, right, 0, 0, bottom, right, bottom}), shape);
    const Tensor moved = corners * (1 + (draws.call().uniform(shape, {.seed = seed()}) - 0.5) * options_.scale);
    const Tensor tilted = image::perspective_transform(
        images, corners, moved, image::named<image::Interpolation>(options_.interpolation), options_.fill_value);
    return where(draws.chosen(starting_at(0, options_.factor)), tilted, images);
  }

  RandomPerspectiveOptions options_;
};

class MixUpLayer : public ImageLayer {
 public:
  explicit MixUpLayer(MixUpOptions options = {}) : ImageLayer(options), options_(std::move(options)) {}

 private:
  void describe_own(Fields& fields) override { fields("alpha", options_.alpha); }
  void check_own() const override { expect_positive("alpha", options_.alpha); }
  bool has_value_range() const override { return false; }

  Tensor transform(const Tensor& images, const ImageDraws& draws) const override {
    const Tensor own = beta_shares(images, options_.alpha, draws);
    return own * images + (1 - own) * shuffled(images, draws);
  }

  MixUpOptions options_;
};

class CutMixLayer : public ImageLayer {
 public:
  explicit CutMixLayer(CutMixOptions options = {}) : ImageLayer(options), options_(std::move(options)) {}

 private:
  void describe_own(Fields& fields) override { describe_range(fields, "factor", options_.factor, 0); }
  void check_own() const override { expect_within("factor", starting_at(0, options_.factor), {0, 1}); }
  bool has_value_range() const override { return false; }

  Tensor transform(const Tensor& images, const ImageDraws& draws) const override {
    const Tensor side = sqrt(1 - beta_shares(images, draws.shared(starting_at(0, options_.factor)) + 1e-6, draws));
    const Tensor box = random_box(images.shape(), side, side, draws);
    return where(box, shuffled(images, draws), images);
  }

  CutMixOptions options_;
};

class MosaicLayer : public ImageLayer {
 public:
  explicit MosaicLayer(const MosaicOptions& options = {}) : ImageLayer(options), offset_(options.offset) {}

 private:
  void describe_own(Fields& fields) override { describe_range(fields, "offset", offset_, 0); }
  void check_own() const override { expect_within("offset", starting_at(0, offset_), {0, 1}); }
  bool has_value_range() const override { return false; }

  Tensor transform(const Tensor& images, const ImageDraws& draws) const override {
    const Shape& shape = images.shape();
    const auto places = [&](int axis) {
      return iota(shape, axis) + shape[axis] -
             cast(round(draws.each(starting_at(0, offset_)) * shape[axis]), DType::Int32);
    };
    const Tensor rows = places(1), columns = places(2);  // In a grid of two by two images.
    const Tensor quarter = 2 * floor_divide(rows, shape[1]) + floor_divide(columns, shape[2]);
    Tensor source = iota(shape, 0);
    for (int other = 1; other < 4; ++other)
      source = where(quarter == other, cast(draws.each() * shape[0], DType::Int32), source);
    const Tensor pixel = (source * shape[1] + mod(rows, shape[1])) * shape[2] + mod(columns, shape[2]);
    return tensor::take_clamped(reshape(images, {-1}), pixel * shape[3] + iota(shape, 3));
  }

  FactorRange offset_;
};

const Registration<MosaicLayer> mosaic_registration{"Mosaic"};
const Registration<RandomGaussianBlurLayer> random_gaussian_blur_registration{"RandomGaussianBlur"};
const Registration<RandomErasingLayer> random_erasing_registration{"RandomErasing"};
const Registration<RandomElasticTransformLayer> random_elastic_transform_registration{"RandomElasticTransform"};
const Registration<RandomPerspectiveLayer> random_perspective_registration{"RandomPerspective"};
const Registration<MixUpLayer> mix_up_registration{"MixUp"};
const Registration<CutMixLayer> cut_mix_registration{"CutMix"};

}  // namespace

RandomGaussianBlur::RandomGaussianBlur(const RandomGaussianBlurOptions& options)
    : Layer(std::make_shared<RandomGaussianBlurLayer>(options), options) {}

RandomErasing::RandomErasing(const RandomErasingOptions& options)
    : Layer(std::make_shared<RandomErasingLayer>(options), options) {}

RandomElasticTransform::RandomElasticTransform(const RandomElasticTransformOptions& options)
    : Layer(std::make_shared<RandomElasticTransformLayer>(options), options) {}

RandomPerspective::RandomPerspective(const RandomPerspectiveOptions& options)
    : Layer(std::make_shared<RandomPerspectiveLayer>(options), options) {}

MixUp::MixUp(const MixUpOptions& options) : Layer(std::make_shared<MixUpLayer>(options), options) {}

CutMix::CutMix(const CutMixOptions& options) : Layer(std::make_shared<CutMixLayer>(options), options) {}

Mosaic::Mosaic(const MosaicOptions& options) : Layer(std::make_shared<MosaicLayer>(options), options) {}

}  // namespace kerata
