#include "kerata/layers/conv_transpose.h"

#include "nn/layers/convolution.h"
#include "nn/layers/shared_fields.h"

namespace kerata {
namespace {

class Conv2DTransposeLayer : public ConvolutionLayer {
 public:
  explicit Conv2DTransposeLayer(std::int64_t filters = 0, Size2D kernel_size = 0,
                                const Conv2DTransposeOptions& options = {})
      : ConvolutionLayer(2, kernel_size, options),
        filters_(filters),
        output_padding_(options.output_padding),
        kernel_options_{options.kernel_initializer, options.kernel_regularizer, options.kernel_constraint} {}

  void describe_options(Fields& fields) override {
    fields("filters", filters_);
    ConvolutionLayer::describe_options(fields);
    fields("output_padding", output_padding_);
    describe_weight(fields, "kernel", kernel_options_);
    fields.fixed("groups", 1);
  }

  void check() const override {
    expect_size("filters", filters_);
    ConvolutionLayer::check();
    refuse_strided_dilation();
    if (!output_padding_) return;
    const std::vector<std::int64_t> strides = window().strides.resolve(2, "strides");
    for (const int i : {0, 1}) {
      const std::int64_t extra = SpatialSizes(*output_padding_).given[i], stride = strides[i];
      if (extra < 0 || extra >= stride) {
        reject("output_padding must be at least 0 and less than the stride, {}, found {}", stride, extra);
      }
    }
  }

 private:
  std::int64_t build_kernels(std::int64_t channels) override {
    kernel_ = add_weight("kernel", window().shape() + Shape{filters_, channels}, kernel_options_);
    return filters_;
  }

  Tensor convolve(const Tensor& x, const ConvOptions& options) const override {
    const SpatialSizes extra = output_padding_ ? *output_padding_ : SpatialSizes();
    return conv_transpose(x, kernel_, {options.strides, options.padding, extra, options.dilation_rate});
  }

  void expect_fits(const Shape& /*input*/) const override {}

  std::int64_t filters_;
  std::optional<Size2D> output_padding_;
  WeightOptions kernel_options_;
  Weight kernel_;
};

const Registration<Conv2DTransposeLayer> conv2d_transpose_registration{"Conv2DTranspose", "Convolution2DTranspose"};

}  // namespace

Conv2DTranspose::Conv2DTranspose(std::int64_t filters, Size2D kernel_size, const Conv2DTransposeOptions& options)
    : Layer(std::make_shared<Conv2DTransposeLayer>(filters, kernel_size, options), options) {}

}  // namespace kerata
