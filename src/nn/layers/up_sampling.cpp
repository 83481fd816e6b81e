#include "kerata/layers/up_sampling.h"

#include "nn/layers/checks.h"
#include "nn/layers/shared_fields.h"
#include "tensor/ops/images.h"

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
    const Size2D size(x.shape()[1] * size_.height, x.shape()[2] * size_.width);
    return image::resize(x, size, {.interpolation = image::named<image::Interpolation>(interpolation_)});
  }

 private:
  Size2D size_;
  std::string interpolation_;
};

const Registration<UpSampling2DLayer> up_sampling2d_registration{"UpSampling2D"};

}  // namespace

UpSampling2D::UpSampling2D(Size2D size, const UpSampling2DOptions& options)
    : Layer(std::make_shared<UpSampling2DLayer>(size, options), options) {}

}  // namespace kerata
