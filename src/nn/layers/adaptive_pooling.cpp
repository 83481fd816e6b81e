#include "kerata/layers/adaptive_pooling.h"

#include "nn/layers/window.h"

namespace kerata {
namespace {

template <int Rank, auto Pool>
class AdaptivePoolingLayer : public UnaryLayer {
 public:
  explicit AdaptivePoolingLayer(SpatialSizes output_size = 0, const DataFormatOptions& options = {})
      : output_size_(std::move(output_size)), layout_(options.data_format) {}

  void describe_options(Fields& fields) override {
    describe_sizes(fields, "output_size", output_size_, Rank);
    layout_.describe(fields);
  }

  void check() const override {
    output_size_.resolve(Rank, "output_size");
    layout_.check();
  }

  Tensor call(const Tensor& x, Call& /*call*/) const override {
    layout_.expect_spatial_rank(x.shape(), Rank);
    return Pool(x, output_size_, layout_.format());
  }

 private:
  SpatialSizes output_size_;
  ChannelLayout layout_;
};

template <int Rank>
using AdaptiveMaxPoolingLayer = AdaptivePoolingLayer<Rank, adaptive_max_pool>;
template <int Rank>
using AdaptiveAveragePoolingLayer = AdaptivePoolingLayer<Rank, adaptive_average_pool>;

const Registration<AdaptiveMaxPoolingLayer<1>> adaptive_max1d_registration{"AdaptiveMaxPooling1D"};
const Registration<AdaptiveMaxPoolingLayer<2>> adaptive_max2d_registration{"AdaptiveMaxPooling2D"};
const Registration<AdaptiveMaxPoolingLayer<3>> adaptive_max3d_registration{"AdaptiveMaxPooling3D"};
const Registration<AdaptiveAveragePoolingLayer<1>> adaptive_average1d_registration{"AdaptiveAveragePooling1D"};
const Registration<AdaptiveAveragePoolingLayer<2>> adaptive_average2d_registration{"AdaptiveAveragePooling2D"};
const Registration<AdaptiveAveragePoolingLayer<3>> adaptive_average3d_registration{"AdaptiveAveragePooling3D"};

}  // namespace

AdaptiveMaxPooling1D::AdaptiveMaxPooling1D(std::int64_t output_size, const DataFormatOptions& options)
    : Layer(std::make_shared<AdaptiveMaxPoolingLayer<1>>(output_size, options), options) {}

AdaptiveMaxPooling2D::AdaptiveMaxPooling2D(Size2D output_size, const DataFormatOptions& options)
    : Layer(std::make_shared<AdaptiveMaxPoolingLayer<2>>(output_size, options), options) {}

AdaptiveMaxPooling3D::AdaptiveMaxPooling3D(Size3D output_size, const DataFormatOptions& options)
    : Layer(std::make_shared<AdaptiveMaxPoolingLayer<3>>(output_size, options), options) {}

AdaptiveAveragePooling1D::AdaptiveAveragePooling1D(std::int64_t output_size, const DataFormatOptions& options)
    : Layer(std::make_shared<AdaptiveAveragePoolingLayer<1>>(output_size, options), options) {}

AdaptiveAveragePooling2D::AdaptiveAveragePooling2D(Size2D output_size, const DataFormatOptions& options)
    : Layer(std::make_shared<AdaptiveAveragePoolingLayer<2>>(output_size, options), options) {}

AdaptiveAveragePooling3D::AdaptiveAveragePooling3D(Size3D output_size, const DataFormatOptions& options)
    : Layer(std::make_shared<AdaptiveAveragePoolingLayer<3>>(output_size, options), options) {}

}  // namespace kerata
