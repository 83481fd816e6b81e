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

// A layer that gives images of one size, in training and outside it.
class SizedImageLayer : public ImageLayer {
 protected:
  template <class Options>
  SizedImageLayer(Size2D size, const Options& options) : ImageLayer(options), size_(size) {}

  void describe_own(Fields& fields) override {
    fields("height", size_.height);
    fields("width", size_.width);
  }
  void check_own() const override {
    expect_size("height", size_.height);
    expect_size("width", size_.width);
  }
  bool acts_in_inference() const override { return true; }
  bool has_value_range() const override { return false; }

  Size2D size() const { return size_; }

 private:
  Size2D size_;
};

class ResizingLayer : public SizedImageLayer {
 public:
  explicit ResizingLayer(std::int64_t height = 0, std::int64_t width = 0, const ResizingOptions& options = {})
      : SizedImageLayer({height, width}, options), options_(options) {}

 private:
  void describe_own(Fields& fields) override {
    SizedImageLayer::describe_own(fields);
    fields("interpolation", options_.interpolation);
    fields("crop_to_aspect_ratio", options_.crop_to_aspect_ratio);
    fields("pad_to_aspect_ratio", options_.pad_to_aspect_ratio);
    fields("fill_value", options_.fill_value);
    fields.unless("antialias", options_.antialias, false);
    fields.fixed("fill_mode", "constant");
  }
  void check_own() const override {
    SizedImageLayer::check_own();
    expect_one_of("interpolation", options_.interpolation, {"bilinear", "nearest", "bicubic", "lanczos3", "lanczos5"});
  }
  bool is_random() const override { return false; }

  Tensor transform(const Tensor& images, const ImageDraws& /*draws*/) const override {
    return image::resize(images, size(),
                         {.interpolation = image::named<image::Interpolation>(options_.interpolation),
                          .antialias = options_.antialias,
                          .crop_to_aspect_ratio = options_.crop_to_aspect_ratio,
                          .pad_to_aspect_ratio = options_.pad_to_aspect_ratio,
                          .fill_value = options_.fill_value});
  }

  ResizingOptions options_;
};

class CenterCropLayer : public SizedImageLayer {
 public:
  explicit CenterCropLayer(std::int64_t height = 0, std::int64_t width = 0, const CenterCropOptions& options = {})
      : SizedImageLayer({height, width}, options) {}

 private:
  bool is_random() const override { return false; }

  Tensor transform(const Tensor& images, const ImageDraws& /*draws*/) const override {
    if (!has_room(images, size())) return resized_middle(images, size());
    const std::int64_t top = (images.shape()[1] - size().height) / 2, left = (images.shape()[2] - size().width) / 2;
    return slice(slice(images, 1, top, top + size().height), 2, left, left + size().width);
  }
};

class RandomCropLayer : public SizedImageLayer {
 public:
  explicit RandomCropLayer(std::int64_t height = 0, std::int64_t width = 0, const RandomCropOptions& options = {})
      : SizedImageLayer({height, width}, options) {}

 private:
  Tensor transform(const Tensor& images, const ImageDraws& draws) const override {
    if (!draws.call().training() || !has_room(images, size())) return resized_middle(images, size());
    const auto cut = [&](const Tensor& x, int axis, std::int64_t length) {
      const double room = x.shape()[axis] - length;
      const Tensor start = cast(minimum(draws.shared({0, room + 1}), room), DType::Int32);
      tensor::trust_indices(start, x.shape()[axis] - length + 1);
      return dynamic_slice(x, axis, start, length);
    };
    return cut(cut(images, 1, size().height), 2, size().width);
  }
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
