#include "kerata/layers/pooling.h"

#include "nn/layers/shared_fields.h"
#include "nn/layers/window.h"

namespace kerata {
namespace {

template <int Rank, auto Pool>
class PoolingLayer : public UnaryLayer {
 public:
  PoolingLayer() : window_{Rank, 2, 2} {}
  template <class Size>
  PoolingLayer(Size size, const PoolingOptions<Size>& options)
      : window_{Rank, size, options.strides.value_or(size), options.padding} {}

  void describe_options(Fields& fields) override {
    window_.describe(fields, "pool_size", window_.size);
    if (fields.reading()) window_.strides = window_.size;
    window_.describe(fields, "strides", window_.strides);
    fields("padding", window_.padding);
    describe_data_format(fields);
  }

  void check() const override {
    window_.check_sizes("pool_size");
    expect_one_of("padding", window_.padding, {"valid", "same"});
  }

  Tensor call(const Tensor& x, Call& /*call*/) const override {
    window_.expect_fits(x.shape());
    return Pool(x, window_.size, window_.strides, window_.padding_mode(), DataFormat::ChannelsLast);
  }

 private:
  SlidingWindow window_;
};

using MaxPooling1DLayer = PoolingLayer<1, max_pool>;
using MaxPooling2DLayer = PoolingLayer<2, max_pool>;
using AveragePooling1DLayer = PoolingLayer<1, average_pool>;
using AveragePooling2DLayer = PoolingLayer<2, average_pool>;

const Registration<MaxPooling1DLayer> max_pooling1d_registration{"MaxPooling1D", "MaxPool1D"};
const Registration<MaxPooling2DLayer> max_pooling2d_registration{"MaxPooling2D", "MaxPool2D"};
const Registration<AveragePooling1DLayer> average_pooling1d_registration{"AveragePooling1D", "AvgPool1D"};
const Registration<AveragePooling2DLayer> average_pooling2d_registration{"AveragePooling2D", "AvgPool2D"};

}  // namespace

MaxPooling1D::MaxPooling1D(std::int64_t pool_size, const Pooling1DOptions& options)
    : Layer(std::make_shared<MaxPooling1DLayer>(pool_size, options), options) {}

MaxPooling2D::MaxPooling2D(Size2D pool_size, const Pooling2DOptions& options)
    : Layer(std::make_shared<MaxPooling2DLayer>(pool_size, options), options) {}

AveragePooling1D::AveragePooling1D(std::int64_t pool_size, const Pooling1DOptions& options)
    : Layer(std::make_shared<AveragePooling1DLayer>(pool_size, options), options) {}

AveragePooling2D::AveragePooling2D(Size2D pool_size, const Pooling2DOptions& options)
    : Layer(std::make_shared<AveragePooling2DLayer>(pool_size, options), options) {}

}  // namespace kerata
