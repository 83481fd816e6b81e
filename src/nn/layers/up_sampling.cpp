#include "kerata/layers/up_sampling.h"

#include "nn/layers/checks.h"
#include "nn/layers/shared_fields.h"

namespace kerata {
namespace {

class UpSampling2DLayer : public UnaryLayer {
 public:
  explicit UpSampling2DLayer(Size2D size = 2, const UpSampling2DOptions& options = {})
      : size_(size), interpolation_(options.interpolation) {}

  void describe_options(Fields& fields) override {
    fields("size", size_);
    describe_data_format(fields);
    fields("interpolation", interpolation_);
  }

  void check() const override {
    expect_size("size", size_);
    expect_one_of("interpolation", interpolation_, {"nearest", "bilinear"});
  }

  Tensor call(const Tensor& x, Call& /*call*/) const override {
    expect_rank(x.shape(), 4);
    return stretch(stretch(x, 1, size_.height), 2, size_.width);
  }

 private:
  // Each pixel becomes `factor` pixels on a new axis after `axis`, and the two axes are then joined.
  Tensor stretch(const Tensor& x, int axis, std::int64_t factor) const {
    const std::int64_t size = x.shape()[axis];
    const Tensor pixel = expand_dims(x, axis + 1);
    Tensor parts = broadcast_to(pixel, pixel.shape().with(axis + 1, factor));
    if (interpolation_ == "bilinear" && size > 1 && factor > 1) {
      // Each part leans towards the neighbour on its side of the pixel's centre. An edge is its own neighbour.
      const Shape along = Shape{1, 1, 1, 1, 1}.with(axis + 1, factor);
      const Tensor offset = (iota(along, axis + 1, DType::Float32) + 0.5) / factor - 0.5;
      const Tensor before = concatenate({slice(pixel, axis, 0, 1), slice(pixel, axis, 0, size - 1)}, axis);
      const Tensor after = concatenate({slice(pixel, axis, 1, size), slice(pixel, axis, size - 1, size)}, axis);
      parts = parts + (where(offset < 0.0, before, after) - parts) * abs(offset);
    }
    return reshape(parts, x.shape().with(axis, size * factor));
  }

  Size2D size_;
  std::string interpolation_;
};

const Registration<UpSampling2DLayer> up_sampling2d_registration{"UpSampling2D"};

}  // namespace

UpSampling2D::UpSampling2D(Size2D size, const UpSampling2DOptions& options)
    : Layer(std::make_shared<UpSampling2DLayer>(size, options), options) {}

}  // namespace kerata
