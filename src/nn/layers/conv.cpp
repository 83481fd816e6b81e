#include "kerata/layers/conv.h"

#include "nn/layers/convolution.h"
#include "nn/layers/shared_fields.h"
#include "nn/lora.h"

namespace kerata {
namespace {

template <int Rank>
class ConvLayer : public ConvolutionLayer {
 public:
  explicit ConvLayer(std::int64_t filters = 0, SizeOfRank<Rank> kernel_size = 0,
                     const ConvLayerOptions<SizeOfRank<Rank>>& options = {})
      : ConvolutionLayer(Rank, kernel_size, options),
        filters_(filters),
        groups_(options.groups),
        kernel_options_{options.kernel_initializer, options.kernel_regularizer, options.kernel_constraint},
        kernel_(options.lora_rank, options.lora_alpha) {}

  void describe_options(Fields& fields) override {
    fields("filters", filters_);
    ConvolutionLayer::describe_options(fields);
    fields("groups", groups_);
    describe_weight(fields, "kernel", kernel_options_);
    kernel_.describe(fields);
  }

  void check() const override {
    expect_size("filters", filters_);
    expect_size("groups", groups_);
    if (filters_ % groups_ != 0) reject("filters must be a multiple of groups ({}), found {}", groups_, filters_);
    ConvolutionLayer::check();
    refuse_strided_dilation();
    kernel_.check();
  }

  Lora* lora() override { return &kernel_; }

 private:
  std::int64_t build_kernels(std::int64_t channels) override {
    if (channels % groups_ != 0) reject("expected a multiple of groups ({}) as channels, found {}", groups_, channels);
    plain_kernel_ = add_weight("kernel", window().shape() + Shape{channels / groups_, filters_}, kernel_options_);
    return filters_;
  }

  void finish_build() override { kernel_.build(*this, plain_kernel_); }

  Tensor convolve(const Tensor& x, const ConvOptions& options) const override {
    return conv(x, kernel_.value(), options);
  }

  bool allows_causal_padding() const override { return Rank == 1; }

  std::int64_t filters_, groups_;
  WeightOptions kernel_options_;
  Weight plain_kernel_;
  Lora kernel_;
};

const Registration<ConvLayer<1>> conv1d_registration{"Conv1D", "Convolution1D"};
const Registration<ConvLayer<2>> conv2d_registration{"Conv2D", "Convolution2D"};
const Registration<ConvLayer<3>> conv3d_registration{"Conv3D", "Convolution3D"};

}  // namespace

Conv1D::Conv1D(std::int64_t filters, std::int64_t kernel_size, const Conv1DOptions& options)
    : Layer(std::make_shared<ConvLayer<1>>(filters, kernel_size, options), options) {}

Conv2D::Conv2D(std::int64_t filters, Size2D kernel_size, const Conv2DOptions& options)
    : Layer(std::make_shared<ConvLayer<2>>(filters, kernel_size, options), options) {}

Conv3D::Conv3D(std::int64_t filters, Size3D kernel_size, const Conv3DOptions& options)
    : Layer(std::make_shared<ConvLayer<3>>(filters, kernel_size, options), options) {}

}  // namespace kerata
