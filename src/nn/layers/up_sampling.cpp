#include "kerata/layers/up_sampling.h"

#include "nn/layers/window.h"
#include "tensor/ops/images.h"

namespace kerata {
namespace {

template <int Rank>
class UpSamplingLayer : public UnaryLayer {
 public:
  explicit UpSamplingLayer(SpatialSizes size = 2, const std::string& data_format = "channels_last",
                           std::string interpolation = "nearest")
      : size_(std::move(size)), layout_(data_format), interpolation_(std::move(interpolation)) {}

  void describe_options(Fields& fields) override {
    if (Rank == 1) return fields("size", size_.given.front());  // Keras takes no list here, and no other option.
    describe_sizes(fields, "size", size_, Rank);
    layout_.describe(fields);
    if (Rank == 2) fields("interpolation", interpolation_);
  }

  void check() const override {
    size_.resolve(Rank, "size");
    layout_.check();
    expect_one_of("interpolation", interpolation_, {"nearest", "bilinear", "bicubic", "lanczos3", "lanczos5"});
  }

  Tensor call(const Tensor& x, Call& /*call*/) const override {
    layout_.expect_spatial_rank(x.shape(), Rank);
    const std::vector<std::int64_t> factors = size_.resolve(Rank, "size");
    if (interpolation_ != "nearest") return interpolated(x, factors);
    Tensor y = x;
    // The innermost axis first, so that the others copy long runs.
    for (int i = Rank - 1; i >= 0; --i) y = repeat(y, factors[i], layout_.spatial_axis(i));
    return y;
  }

 private:
  Tensor interpolated(const Tensor& images, const std::vector<std::int64_t>& factors) const {
    const auto enlarged = [&](int i) { return images.shape()[layout_.spatial_axis(i)] * factors[i]; };
    return image::resize(
        images, {enlarged(0), enlarged(1)},
        {.interpolation = image::named<image::Interpolation>(interpolation_), .data_format = layout_.format()});
  }

  SpatialSizes size_;
  ChannelLayout layout_;
  std::string interpolation_;
};

const Registration<UpSamplingLayer<1>> up_sampling1d_registration{"UpSampling1D"};
const Registration<UpSamplingLayer<2>> up_sampling2d_registration{"UpSampling2D"};
const Registration<UpSamplingLayer<3>> up_sampling3d_registration{"UpSampling3D"};

}  // namespace

UpSampling1D::UpSampling1D(std::int64_t size, const LayerOptions& options)
    : Layer(std::make_shared<UpSamplingLayer<1>>(size), options) {}

UpSampling2D::UpSampling2D(Size2D size, const UpSampling2DOptions& options)
    : Layer(std::make_shared<UpSamplingLayer<2>>(size, options.data_format, options.interpolation), options) {}

UpSampling3D::UpSampling3D(Size3D size, const DataFormatOptions& options)
    : Layer(std::make_shared<UpSamplingLayer<3>>(size, options.data_format), options) {}

}  // namespace kerata
