#include "kerata/layers/conv_lstm.h"
#include "nn/layers/checks.h"
#include "nn/layers/computations.h"
#include "nn/layers/sequence_layer.h"
#include "nn/layers/shared_fields.h"
#include "nn/layers/window.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

template <int Rank>
class ConvLSTMLayer : public SequenceLayer {
 public:
  using Options = ConvLSTMOptions<SizeOfRank<Rank>>;

  explicit ConvLSTMLayer(std::int64_t filters = 0, SizeOfRank<Rank> kernel_size = 0, const Options& options = {})
      : SequenceLayer(options), filters_(filters), options_(options), window_{Rank,
                                                                              kernel_size,
                                                                              options.strides,
                                                                              options.padding,
                                                                              options.dilation_rate,
                                                                              ChannelLayout(options.data_format)} {}

  void describe_options(Fields& fields) override {
    fields("filters", filters_);
    window_.describe(fields, "kernel_size", window_.size);
    window_.describe(fields, "strides", window_.strides);
    window_.describe(fields, "dilation_rate", window_.dilation_rate);
    fields("padding", window_.padding);
    window_.layout.describe(fields);
    fields("activation", options_.activation);
    fields("recurrent_activation", options_.recurrent_activation);
    fields("use_bias", options_.use_bias);
    fields("unit_forget_bias", options_.unit_forget_bias);
    fields("dropout", options_.dropout);
    fields("recurrent_dropout", options_.recurrent_dropout);
    fields("seed", options_.seed);
    fields("recurrent_initializer", options_.recurrent_initializer);
    fields("recurrent_regularizer", options_.recurrent_regularizer);
    fields("recurrent_constraint", options_.recurrent_constraint);
    fields("kernel_initializer", options_.kernel_initializer);
    fields("bias_initializer", options_.bias_initializer);
    fields("kernel_regularizer", options_.kernel_regularizer);
    fields("bias_regularizer", options_.bias_regularizer);
    fields("kernel_constraint", options_.kernel_constraint);
    fields("bias_constraint", options_.bias_constraint);
    SequenceLayer::describe_options(fields);
  }

  void check() const override {
    expect_size("filters", filters_);
    expect_one_of("padding", window_.padding, {"valid", "same"});
    window_.check_sizes("kernel_size");
    expect_below_one("dropout", options_.dropout);
    expect_below_one("recurrent_dropout", options_.recurrent_dropout);
  }

  Shapes state_shapes() const override { return {state_shape_, state_shape_}; }

  Tensors run(const Tensor& x, const Tensors& states, const SequenceRule& rule, Call& call) const override {
    const Shape step = x.shape().slice(0, 1) + x.shape().slice(2);
    if (step.slice(1) != step_shape_) reject("expected steps of the shape {}, found {}", step_shape_, step.slice(1));
    const Tensors input_factors = draw_dropout(step, options_.dropout, call);
    const Tensors state_factors = draw_dropout(states[0].shape(), options_.recurrent_dropout, call);
    const ConvOptions sliding{window_.strides, window_.padding_mode(), window_.dilation_rate, window_.layout.format()};
    const ConvOptions in_place{.padding = Padding::Same, .data_format = window_.layout.format()};
    const auto one_step = [&](const Tensor& input, const Tensors& before) -> Tensors {
      Tensor sums = convolve(input, kernel_, input_factors, sliding) +
                    convolve(before[0], recurrent_kernel_, state_factors, in_place);
      if (bias_.defined()) sums = window_.layout.from_last(window_.layout.to_last(sums) + bias_);
      const Tensors gates = split(sums, kGates, window_.layout.channel_axis());
      const auto& gate = options_.recurrent_activation;
      const Tensor cell = gate(gates[1]) * before[1] + gate(gates[0]) * options_.activation(gates[2]);
      const Tensor output = gate(gates[3]) * options_.activation(cell);
      return {output, output, cell};
    };
    return scan_sequence(one_step, x, states, rule);
  }

 private:
  static constexpr int kGates = 4;

  void build_step(const Shape& step) override {
    window_.layout.expect_spatial_rank(step, Rank);
    step_shape_ = step.slice(1);
    if (std::ranges::count(step_shape_, kAnySize) > 0)
      reject("the size of each step must be known, found {}", step_shape_);
    window_.expect_fits(step);
    const Shape span = window_.span(), strides(window_.strides.resolve(Rank, "strides"));
    Shape state = step.with(window_.layout.channel_axis(), filters_);
    for (int i = 0; i < Rank; ++i) {
      std::int64_t& size = state[window_.layout.spatial_axis(i)];
      size = (size - (window_.padding == "same" ? 1 : span[i])) / strides[i] + 1;
    }
    state_shape_ = state.slice(1);

    const auto shape_for = [&](std::int64_t channels) { return window_.shape() + Shape{channels, kGates * filters_}; };
    kernel_ = add_weight("cell/kernel", shape_for(window_.layout.known_channels(step)),
                         {options_.kernel_initializer, options_.kernel_regularizer, options_.kernel_constraint});
    recurrent_kernel_ =
        add_weight("cell/recurrent_kernel", shape_for(filters_),
                   {options_.recurrent_initializer, options_.recurrent_regularizer, options_.recurrent_constraint});
    if (!options_.use_bias) return;
    const Initializer& given = options_.bias_initializer;
    bias_ = add_weight("cell/bias", {kGates * filters_},
                       {options_.unit_forget_bias ? with_unit_forget_bias(given) : given, options_.bias_regularizer,
                        options_.bias_constraint});
  }

  // A factor for each gate, or none.
  Tensors draw_dropout(const Shape& shape, double rate, Call& call) const {
    Tensors factors(call.training() && rate > 0 ? kGates : 0);
    for (Tensor& factor : factors) factor = drop(ones({}), call.uniform(shape, {.seed = options_.seed}), rate);
    return factors;
  }

  Tensor convolve(const Tensor& x, const Tensor& kernel, const Tensors& factors, const ConvOptions& options) const {
    if (factors.empty()) return conv(x, kernel, options);
    Tensors parts = split(kernel, kGates, -1);
    for (int i = 0; i < kGates; ++i) parts[i] = conv(x * factors[i], parts[i], options);
    return concatenate(parts, window_.layout.channel_axis());
  }

  std::int64_t filters_;
  Options options_;
  SlidingWindow window_;
  Shape step_shape_, state_shape_;
  Weight kernel_, recurrent_kernel_, bias_;
};

const Registration<ConvLSTMLayer<1>> conv_lstm1d_registration{"ConvLSTM1D"};
const Registration<ConvLSTMLayer<2>> conv_lstm2d_registration{"ConvLSTM2D"};
const Registration<ConvLSTMLayer<3>> conv_lstm3d_registration{"ConvLSTM3D"};

}  // namespace

ConvLSTM1D::ConvLSTM1D(std::int64_t filters, std::int64_t kernel_size, const ConvLSTM1DOptions& options)
    : Layer(std::make_shared<ConvLSTMLayer<1>>(filters, kernel_size, options), options) {}

ConvLSTM2D::ConvLSTM2D(std::int64_t filters, Size2D kernel_size, const ConvLSTM2DOptions& options)
    : Layer(std::make_shared<ConvLSTMLayer<2>>(filters, kernel_size, options), options) {}

ConvLSTM3D::ConvLSTM3D(std::int64_t filters, Size3D kernel_size, const ConvLSTM3DOptions& options)
    : Layer(std::make_shared<ConvLSTMLayer<3>>(filters, kernel_size, options), options) {}

}  // namespace kerata
