#include "kerata/layers/resizing.h"
#include "nn/layers/checks.h"
#include "nn/layers/image_layer.h"
#include "nn/ranges.h"
#include "tensor/index_checks.h"
#include "tensor/ops/images.h"

namespace kerata {
namespace {

bool has_room(const Tensor& images, Size2D size) {
  return images.shape()[1] >= size.height && images.shape()[2] >= size.width;
}

Tensor resized_middle(const Tensor& images, Size2D size) {
  return image::resize(images, size, {.crop_to_aspect_ratio = true});
}

class ResizingLayer : public ImageLayer {
 public:
  explicit ResizingLayer(std::int64_t height = 0, std::int64_t width = 0, ResizingOptions options = {})
      : ImageLayer(options), height_(height), width_(width), options_(std::move(options)) {}

 private:
  void describe_own(Fields& fields) override {
    fields("height", height_);
    fields("width", width_);
    fields("interpolation", options_.interpolation);
    fields("crop_to_aspect_ratio", options_.crop_to_aspect_ratio);
    fields("pad_to_aspect_ratio", options_.pad_to_aspect_ratio);
    fields("fill_value", options_.fill_value);
    fields.unless("antialias", options_.antialias, false);
    fields.fixed("fill_mode", "constant");
  }
  void check_own() const override {
    expect_size("height", height_);
    expect_size("width", width_);
    expect_one_of("interpolation", options_.interpolation, {"bilinear", "nearest", "bicubic", "lanczos3", "lanczos5"});
  }
  bool is_random() const override { return false; }
  bool acts_in_inference() const override { return true; }
  bool has_value_range() const override { return false; }

  Tensor transform(const Tensor& images, const ImageDraws& /*draws*/) const override {
    return image::resize(images, {height_, width_},
                         {.interpolation = image::named<image::Interpolation>(options_.interpolation),
                          .antialias = options_.antialias,
                          .crop_to_aspect_ratio = options_.crop_to_aspect_ratio,
                          .pad_to_aspect_ratio = options_.pad_to_aspect_ratio,
                          .fill_value = options_.fill_value});
  }

  std::int64_t height_;
  std::int64_t width_;
  ResizingOptions options_;
};

class CenterCropLayer : public ImageLayer {
 public:
  explicit CenterCropLayer(std::int64_t height = 0, std::int64_t width = 0, CenterCropOptions options = {})
      : ImageLayer(options), height_(height), width_(width), options_(std::move(options)) {}

 private:
  void describe_own(Fields& fields) override {
    fields("height", height_);
    fields("width", width_);
  }
  void check_own() const override {
    expect_size("height", height_);
    expect_size("width", width_);
  }
  bool is_random() const override { return false; }
  bool acts_in_inference() const override { return true; }
  bool has_value_range() const override { return false; }

  Tensor transform(const Tensor& images, const ImageDraws& /*draws*/) const override {
    if (!has_room(images, {height_, width_})) return resized_middle(images, {height_, width_});
    const std::int64_t top = (images.shape()[1] - height_) / 2, left = (images.shape()[2] - width_) / 2;
    return slice(slice(images, 1, top, top + height_), 2, left, left + width_);
  }

  std::int64_t height_;
  std::int64_t width_;
  CenterCropOptions options_;
};

class RandomCropLayer : public ImageLayer {
 public:
  explicit RandomCropLayer(std::int64_t height = 0, std::int64_t width = 0, RandomCropOptions options = {})
      : ImageLayer(options), height_(height), width_(width), options_(std::move(options)) {}

 private:
  void describe_own(Fields& fields) override {
    fields("height", height_);
    fields("width", width_);
  }
  void check_own() const override {
    expect_size("height", height_);
    expect_size("width", width_);
  }
  bool acts_in_inference() const override { return true; }
  bool has_value_range() const override { return false; }

  Tensor transform(const Tensor& images, const ImageDraws& draws) const override {
    if (!draws.call().training() || !has_room(images, {height_, width_}))
      return resized_middle(images, {height_, width_});
    const auto cut = [&](const Tensor& x, int axis, std::int64_t size) {
      const double room = x.shape()[axis] - size;
      const Tensor start = cast(minimum(draws.shared({0, room + 1}), room), DType::Int32);
      tensor::trust_indices(start, x.shape()[axis] - size + 1);
      return dynamic_slice(x, axis, start, size);
    };
    return cut(cut(images, 1, height_), 2, width_);
  }

  std::int64_t height_;
  std::int64_t width_;
  RandomCropOptions options_;
};

const Registration<ResizingLayer> resizing_registration{"Resizing"};
const Registration<CenterCropLayer> center_crop_registration{"CenterCrop"};
const Registration<RandomCropLayer> random_crop_registration{"RandomCrop"};

}  // namespace

Resizing::Resizing(std::int64_t height, std::int64_t width, const ResizingOptions& options)
    : Layer(std::make_shared<ResizingLayer>(height, width, options), options) {}

CenterCrop::CenterCrop(std::int64_t height, std::int64_t width, const CenterCropOptions& options)
    : Layer(std::make_shared<CenterCropLayer>(height, width, options), options) {}

RandomCrop::RandomCrop(std::int64_t height, std::int64_t width, const RandomCropOptions& options)
    : Layer(std::make_shared<RandomCropLayer>(height, width, options), options) {}

}  // namespace kerata
