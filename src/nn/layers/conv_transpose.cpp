#include "kerata/layers/conv_transpose.h"

#include <algorithm>

#include "nn/layers/convolution.h"
#include "nn/layers/shared_fields.h"

namespace kerata {
namespace {

class Conv2DTransposeLayer : public ConvolutionLayer {
 public:
  explicit Conv2DTransposeLayer(std::int64_t filters = 0, Size2D kernel_size = 0,
                                const Conv2DTransposeOptions& options = {})
      : ConvolutionLayer(kConvolutionRank<2>, kernel_size, options),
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
    for (const auto side : {&Size2D::height, &Size2D::width}) {
      const std::int64_t extra = *output_padding_.*side, stride = window().strides.*side;
      if (extra < 0 || extra >= stride) {
        reject("output_padding must be at least 0 and less than the stride, {}, found {}", stride, extra);
      }
    }
  }

 private:
  // The output's size along one side, and the padding before it in the convolution that this is the transpose of.
  struct Extent {
    std::int64_t size, pad_before;
  };

  Extent extent(std::int64_t input, std::int64_t Size2D::* side) const {
    const std::int64_t span = window().span().*side, stride = window().strides.*side;
    const std::int64_t spread = (input - 1) * stride;
    if (window().padding == "valid") {
      return {spread + (output_padding_ ? span + *output_padding_.*side : std::max(span, stride)), 0};
    }
    const std::int64_t tail = output_padding_ ? span % 2 + *output_padding_.*side : stride;
    return {spread + tail, std::max<std::int64_t>(span - tail, 0) / 2};
  }

  std::int64_t build_kernels(std::int64_t channels) override {
    kernel_ = add_weight("kernel", window().shape() + Shape{filters_, channels}, kernel_options_);
    return filters_;
  }

  Tensor convolve(const Tensor& images) const override {
    const Extent rows = extent(images.shape()[1], &Size2D::height), columns = extent(images.shape()[2], &Size2D::width);
    return conv2d_transpose(images, kernel_, {rows.size, columns.size}, window().strides,
                            {rows.pad_before, columns.pad_before}, window().dilation_rate);
  }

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
