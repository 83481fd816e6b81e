#include "kerata/layers/global_pooling.h"

#include "nn/layers/checks.h"
#include "nn/layers/computations.h"
#include "nn/layers/shared_fields.h"

namespace kerata {
namespace {

Tensor max_of_steps(const Tensor& x, const AxisList& axes, bool keepdims) { return max(x, axes, keepdims); }

Tensor mean_of_unmasked_steps(const Tensor& x, const AxisList& axes, bool keepdims) {
  const Tensor mask = aligned_mask(x);
  if (!mask.defined()) return mean(x, axes, keepdims);
  return sum(where(mask, x, 0.0), axes, keepdims) / maximum(sum(cast(mask, DType::Float32), axes, keepdims), 1.0);
}

template <int Rank, Tensor (*Reduce)(const Tensor&, const AxisList&, bool)>
class GlobalPoolingLayer : public UnaryLayer {
 public:
  explicit GlobalPoolingLayer(bool keepdims = false) : keepdims_(keepdims) {}

  void describe_options(Fields& fields) override {
    describe_data_format(fields);
    fields("keepdims", keepdims_);
  }

  Tensor call(const Tensor& x, Call& /*call*/) const override {
    expect_rank(x.shape(), Rank + 2);
    return Reduce(x, Rank == 1 ? Axes{1} : Axes{1, 2}, keepdims_);
  }

 private:
  bool keepdims_;
};

using GlobalMaxPooling1DLayer = GlobalPoolingLayer<1, max_of_steps>;
using GlobalMaxPooling2DLayer = GlobalPoolingLayer<2, max_of_steps>;
using GlobalAveragePooling1DLayer = GlobalPoolingLayer<1, mean_of_unmasked_steps>;
using GlobalAveragePooling2DLayer = GlobalPoolingLayer<2, mean>;

const Registration<GlobalMaxPooling1DLayer> global_max1d_registration{"GlobalMaxPooling1D", "GlobalMaxPool1D"};
const Registration<GlobalMaxPooling2DLayer> global_max2d_registration{"GlobalMaxPooling2D", "GlobalMaxPool2D"};
const Registration<GlobalAveragePooling1DLayer> global_mean1d_registration{"GlobalAveragePooling1D", "GlobalAvgPool1D"};
const Registration<GlobalAveragePooling2DLayer> global_mean2d_registration{"GlobalAveragePooling2D", "GlobalAvgPool2D"};

}  // namespace

GlobalMaxPooling1D::GlobalMaxPooling1D(const GlobalPoolingOptions& options)
    : Layer(std::make_shared<GlobalMaxPooling1DLayer>(options.keepdims), options) {}

GlobalMaxPooling2D::GlobalMaxPooling2D(const GlobalPoolingOptions& options)
    : Layer(std::make_shared<GlobalMaxPooling2DLayer>(options.keepdims), options) {}

GlobalAveragePooling1D::GlobalAveragePooling1D(const GlobalPoolingOptions& options)
    : Layer(std::make_shared<GlobalAveragePooling1DLayer>(options.keepdims), options) {}

GlobalAveragePooling2D::GlobalAveragePooling2D(const GlobalPoolingOptions& options)
    : Layer(std::make_shared<GlobalAveragePooling2DLayer>(options.keepdims), options) {}

}  // namespace kerata
