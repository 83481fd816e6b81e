#include "kerata/layers/global_pooling.h"

#include "nn/layers/computations.h"
#include "nn/layers/data_format.h"

namespace kerata {
namespace {

class GlobalPoolingLayer : public UnaryLayer {
 public:
  void describe_options(Fields& fields) override {
    layout_.describe(fields);
    fields("keepdims", keepdims_);
  }

  void check() const override { layout_.check(); }

  Tensor call(const Tensor& x, Call& /*call*/) const override {
    layout_.expect_spatial_rank(x.shape(), rank_);
    return reduce(x, layout_.spatial_axes(rank_), keepdims_);
  }

 protected:
  GlobalPoolingLayer(int rank, const GlobalPoolingOptions& options)
      : rank_(rank), layout_(options.data_format), keepdims_(options.keepdims) {}

  const ChannelLayout& layout() const { return layout_; }

 private:
  virtual Tensor reduce(const Tensor& x, const Axes& axes, bool keepdims) const = 0;

  int rank_;
  ChannelLayout layout_;
  bool keepdims_;
};

template <int Rank>
class GlobalMaxPoolingLayer : public GlobalPoolingLayer {
 public:
  explicit GlobalMaxPoolingLayer(const GlobalPoolingOptions& options = {}) : GlobalPoolingLayer(Rank, options) {}

 private:
  Tensor reduce(const Tensor& x, const Axes& axes, bool keepdims) const override { return max(x, axes, keepdims); }
};

template <int Rank>
class GlobalAveragePoolingLayer : public GlobalPoolingLayer {
 public:
  explicit GlobalAveragePoolingLayer(const GlobalPoolingOptions& options = {}) : GlobalPoolingLayer(Rank, options) {}

 private:
  // Only a sequence's mask counts. It is (batch, steps), wherever the channels are.
  Tensor reduce(const Tensor& x, const Axes& axes, bool keepdims) const override {
    if (Rank > 1 || !x.mask().defined()) return mean(x, axes, keepdims);
    const Tensor mask = layout().from_last(aligned_mask(x));
    return sum(where(mask, x, 0.0), axes, keepdims) / maximum(sum(cast(mask, DType::Float32), axes, keepdims), 1.0);
  }
};

const Registration<GlobalMaxPoolingLayer<1>> global_max1d_registration{"GlobalMaxPooling1D", "GlobalMaxPool1D"};
const Registration<GlobalMaxPoolingLayer<2>> global_max2d_registration{"GlobalMaxPooling2D", "GlobalMaxPool2D"};
const Registration<GlobalMaxPoolingLayer<3>> global_max3d_registration{"GlobalMaxPooling3D", "GlobalMaxPool3D"};
const Registration<GlobalAveragePoolingLayer<1>> global_average1d_registration{"GlobalAveragePooling1D",
                                                                               "GlobalAvgPool1D"};
const Registration<GlobalAveragePoolingLayer<2>> global_average2d_registration{"GlobalAveragePooling2D",
                                                                               "GlobalAvgPool2D"};
const Registration<GlobalAveragePoolingLayer<3>> global_average3d_registration{"GlobalAveragePooling3D",
                                                                               "GlobalAvgPool3D"};

}  // namespace

GlobalMaxPooling1D::GlobalMaxPooling1D(const GlobalPoolingOptions& options)
    : Layer(std::make_shared<GlobalMaxPoolingLayer<1>>(options), options) {}

GlobalMaxPooling2D::GlobalMaxPooling2D(const GlobalPoolingOptions& options)
    : Layer(std::make_shared<GlobalMaxPoolingLayer<2>>(options), options) {}

GlobalMaxPooling3D::GlobalMaxPooling3D(const GlobalPoolingOptions& options)
    : Layer(std::make_shared<GlobalMaxPoolingLayer<3>>(options), options) {}

GlobalAveragePooling1D::GlobalAveragePooling1D(const GlobalPoolingOptions& options)
    : Layer(std::make_shared<GlobalAveragePoolingLayer<1>>(options), options) {}

GlobalAveragePooling2D::GlobalAveragePooling2D(const GlobalPoolingOptions& options)
    : Layer(std::make_shared<GlobalAveragePoolingLayer<2>>(options), options) {}

GlobalAveragePooling3D::GlobalAveragePooling3D(const GlobalPoolingOptions& options)
    : Layer(std::make_shared<GlobalAveragePoolingLayer<3>>(options), options) {}

}  // namespace kerata
