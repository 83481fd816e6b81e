#include "kerata/layers/conv_transpose.h"

#include "nn/layers/convolution.h"
#include "nn/layers/shared_fields.h"

namespace kerata {
namespace {

template <int Rank>
class ConvTransposeLayer : public ConvolutionLayer {
 public:
  explicit ConvTransposeLayer(std::int64_t filters = 0, SizeOfRank<Rank> kernel_size = 0,
                              const ConvTransposeLayerOptions<SizeOfRank<Rank>>& options = {})
      : ConvolutionLayer(Rank, kernel_size, options),
        filters_(filters),
        kernel_options_{options.kernel_initializer, options.kernel_regularizer, options.kernel_constraint} {
    if (options.output_padding) output_padding_ = *options.output_padding;
  }

  void describe_options(Fields& fields) override {
    fields("filters", filters_);
    ConvolutionLayer::describe_options(fields);
    describe_sizes(fields, "output_padding", output_padding_, Rank);
    describe_weight(fields, "kernel", kernel_options_);
    fields.fixed("groups", 1);
  }

  void check() const override {
    expect_size("filters", filters_);
    ConvolutionLayer::check();
    refuse_strided_dilation();
    if (output_padding_.given.empty()) return;
    const std::vector<std::int64_t> extras = output_padding_.resolve(Rank, "output_padding", 0);
    const std::vector<std::int64_t> strides = window().strides.resolve(Rank, "strides");
    for (int i = 0; i < Rank; ++i) {
      if (extras[i] >= strides[i]) {
        reject("output_padding must be less than the stride, {}, found {}", strides[i], extras[i]);
      }
    }
  }

 private:
  std::int64_t build_kernels(std::int64_t channels) override {
    kernel_ = add_weight("kernel", window().shape() + Shape{filters_, channels}, kernel_options_);
    return filters_;
  }

  Tensor convolve(const Tensor& x, const ConvOptions& options) const override {
    return conv_transpose(x, kernel_, {options.strides, options.padding, output_padding_, options.dilation_rate});
  }

  void expect_fits(const Shape& /*input*/) const override {}

  std::int64_t filters_;
  SpatialSizes output_padding_;
  WeightOptions kernel_options_;
  Weight kernel_;
};

const Registration<ConvTransposeLayer<1>> conv1d_transpose_registration{"Conv1DTranspose", "Convolution1DTranspose"};
const Registration<ConvTransposeLayer<2>> conv2d_transpose_registration{"Conv2DTranspose", "Convolution2DTranspose"};
const Registration<ConvTransposeLayer<3>> conv3d_transpose_registration{"Conv3DTranspose", "Convolution3DTranspose"};

}  // namespace

Conv1DTranspose::Conv1DTranspose(std::int64_t filters, std::int64_t kernel_size, const Conv1DTransposeOptions& options)
    : Layer(std::make_shared<ConvTransposeLayer<1>>(filters, kernel_size, options), options) {}

Conv2DTranspose::Conv2DTranspose(std::int64_t filters, Size2D kernel_size, const Conv2DTransposeOptions& options)
    : Layer(std::make_shared<ConvTransposeLayer<2>>(filters, kernel_size, options), options) {}

Conv3DTranspose::Conv3DTranspose(std::int64_t filters, Size3D kernel_size, const Conv3DTransposeOptions& options)
    : Layer(std::make_shared<ConvTransposeLayer<3>>(filters, kernel_size, options), options) {}

}  // namespace kerata
