#include "kerata/layers/pooling.h"

#include "nn/layers/window.h"

namespace kerata {
namespace {

template <int Rank, auto Pool>
class PoolingLayer : public UnaryLayer {
 public:
  explicit PoolingLayer(SizeOfRank<Rank> size = 2, const PoolingOptions<SizeOfRank<Rank>>& options = {})
      : window_{.rank = Rank,
                .size = size,
                .strides = options.strides.value_or(size),
                .padding = options.padding,
                .layout = ChannelLayout(options.data_format)} {}

  void describe_options(Fields& fields) override {
    window_.describe(fields, "pool_size", window_.size);
    if (fields.reading()) window_.strides = window_.size;
    window_.describe(fields, "strides", window_.strides);
    fields("padding", window_.padding);
    window_.layout.describe(fields);
  }

  void check() const override {
    window_.check_sizes("pool_size");
    expect_one_of("padding", window_.padding, {"valid", "same"});
  }

  Tensor call(const Tensor& x, Call& /*call*/) const override {
    window_.expect_fits(x.shape());
    return Pool(x, window_.size, window_.strides, window_.padding_mode(), window_.layout.format());
  }

 private:
  SlidingWindow window_;
};

template <int Rank>
using MaxPoolingLayer = PoolingLayer<Rank, max_pool>;
template <int Rank>
using AveragePoolingLayer = PoolingLayer<Rank, average_pool>;

const Registration<MaxPoolingLayer<1>> max_pooling1d_registration{"MaxPooling1D", "MaxPool1D"};
const Registration<MaxPoolingLayer<2>> max_pooling2d_registration{"MaxPooling2D", "MaxPool2D"};
const Registration<MaxPoolingLayer<3>> max_pooling3d_registration{"MaxPooling3D", "MaxPool3D"};
const Registration<AveragePoolingLayer<1>> average_pooling1d_registration{"AveragePooling1D", "AvgPool1D"};
const Registration<AveragePoolingLayer<2>> average_pooling2d_registration{"AveragePooling2D", "AvgPool2D"};
const Registration<AveragePoolingLayer<3>> average_pooling3d_registration{"AveragePooling3D", "AvgPool3D"};

}  // namespace

MaxPooling1D::MaxPooling1D(std::int64_t pool_size, const Pooling1DOptions& options)
    : Layer(std::make_shared<MaxPoolingLayer<1>>(pool_size, options), options) {}

MaxPooling2D::MaxPooling2D(Size2D pool_size, const Pooling2DOptions& options)
    : Layer(std::make_shared<MaxPoolingLayer<2>>(pool_size, options), options) {}

MaxPooling3D::MaxPooling3D(Size3D pool_size, const Pooling3DOptions& options)
    : Layer(std::make_shared<MaxPoolingLayer<3>>(pool_size, options), options) {}

AveragePooling1D::AveragePooling1D(std::int64_t pool_size, const Pooling1DOptions& options)
    : Layer(std::make_shared<AveragePoolingLayer<1>>(pool_size, options), options) {}

AveragePooling2D::AveragePooling2D(Size2D pool_size, const Pooling2DOptions& options)
    : Layer(std::make_shared<AveragePoolingLayer<2>>(pool_size, options), options) {}

AveragePooling3D::AveragePooling3D(Size3D pool_size, const Pooling3DOptions& options)
    : Layer(std::make_shared<AveragePoolingLayer<3>>(pool_size, options), options) {}

}  // namespace kerata
