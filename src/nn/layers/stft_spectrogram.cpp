#include "kerata/layers/stft_spectrogram.h"
#include <bit>
#include <numbers>
#include "nn/layers/checks.h"
#include "nn/layers/computations.h"
#include "nn/layers/data_format.h"
#include "nn/ranges.h"
#include "tensor/ops/normalization.h"

namespace kerata {
namespace {

// The window's weight at a place from 0 to 1.
double window_weight(const std::string& window, double place) {
  const double wave = std::cos(2 * std::numbers::pi * place);
  if (window == "hann") return 0.5 - 0.5 * wave;
  if (window == "hamming") return 0.54 - 0.46 * wave;
  if (window == "blackman") return 0.42 - 0.5 * wave + 0.08 * (2 * wave * wave - 1);
  return 1 - std::abs(2 * place - 1);
}

std::vector<double> scaled_window(const STFTSpectrogramOptions& options) {
  std::vector<double> weights(options.frame_length, 1);
  if (!options.window || weights.size() == 1) return weights;
  double total = 0, squares = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    weights[i] = window_weight(*options.window, static_cast<double>(i) / (weights.size() - (options.periodic ? 0 : 1)));
    total += std::abs(weights[i]);
    squares += weights[i] * weights[i];
  }
  if (!options.scaling) return weights;
  for (double& weight : weights) weight /= options.scaling == "density" ? std::sqrt(squares) : total;
  return weights;
}

Initializer fourier_kernel(const STFTSpectrogramOptions& options, bool is_real) {
  return derived_initializer([options, is_real](const Shape& shape, std::uint32_t /*seed*/) {
    const std::vector<double> window = scaled_window(options);
    std::vector<float> values;
    for (std::int64_t time = 0; time < shape[0]; ++time) {
      for (std::int64_t frequency = 0; frequency < shape[2]; ++frequency) {
        const double angle = -std::numbers::pi * time * frequency / std::max<std::int64_t>(shape[2] - 1, 1);
        values.push_back(static_cast<float>(window[time] * (is_real ? std::cos(angle) : std::sin(angle))));
      }
    }
    return Array(shape, values);
  });
}

class STFTSpectrogramLayer : public UnaryLayer {
 public:
  explicit STFTSpectrogramLayer(STFTSpectrogramOptions options = {})
      : options_(std::move(options)), layout_(options_.data_format) {}

  void describe_options(Fields& fields) override {
    fields("mode", options_.mode);
    fields("frame_length", options_.frame_length);
    fields("frame_step", options_.frame_step);
    fields("fft_length", options_.fft_length);
    fields("window", options_.window);
    fields("periodic", options_.periodic);
    fields("scaling", options_.scaling);
    fields("padding", options_.padding);
    fields("expand_dims", options_.expand_dims);
    layout_.describe(fields);
  }

  void check() const override {
    layout_.check();
    expect_one_of("mode", options_.mode, {"log", "magnitude", "psd", "real", "imag", "angle", "stft"});
    expect_one_of("window", options_.window.value_or("hann"), {"hann", "hamming", "blackman", "bartlett"});
    expect_one_of("scaling", options_.scaling.value_or("density"), {"density", "spectrum"});
    expect_one_of("padding", options_.padding, {"valid", "same"});
    expect_size("frame_length", options_.frame_length);
    expect_size("frame_step", frame_step());
    expect_size("fft_length", fft_length());
    expect_at_least("fft_length", fft_length(), options_.frame_length);
  }

  void build(const Shape& input) override {
    expect_rank(input, 3);
    const Shape shape{options_.frame_length, 1, fft_length() / 2 + 1};
    if (options_.mode != "imag") real_kernel_ = add_weight("real_kernel", shape, {fourier_kernel(options_, true)});
    if (options_.mode != "real") imag_kernel_ = add_weight("imag_kernel", shape, {fourier_kernel(options_, false)});
  }

  Tensor call(const Tensor& x, Call& /*call*/) const override {
    expect_rank(x.shape(), 3);
    const Tensor channels = layout_.channels_first() ? x : swapaxes(x, 1, 2);
    const Tensor flat = spectrum(reshape(channels, {-1, channels.shape()[2], 1}));
    const Tensor y =
        reshape(flat, channels.shape().slice(0, 2) + flat.shape().slice(1));  // Batch, channel, frame, frequency.
    if (options_.expand_dims) return layout_.channels_first() ? y : moveaxis(y, 1, -1);
    return layout_.from_last(reshape(swapaxes(y, 1, 2), {y.shape()[0], y.shape()[2], -1}));
  }

 private:
  std::int64_t frame_step() const { return options_.frame_step.value_or(options_.frame_length / 2); }
  std::int64_t fft_length() const {
    return options_.fft_length.value_or(std::bit_ceil<std::uint64_t>(options_.frame_length));
  }

  Tensor spectrum(const Tensor& signals) const {
    const auto part = [&](const Weight& kernel) {
      return conv(signals, kernel,
                  {.strides = frame_step(), .padding = options_.padding == "same" ? Padding::Same : Padding::Valid});
    };
    const std::string& mode = options_.mode;
    if (mode == "real" || mode == "imag") return part(mode == "real" ? real_kernel_ : imag_kernel_);
    const Tensor real = part(real_kernel_), imag = part(imag_kernel_);
    if (mode == "angle") return arctan2(imag, real);
    if (mode == "stft") return concatenate({real, imag}, -1);
    const Tensor energy = square(real) + square(imag), frequency = arange(real.shape()[-1]);
    // All but the two ends stand for a negative frequency too.
    if (mode == "psd") return where((frequency > 0) & (frequency < real.shape()[-1] - 1), 2 * energy, energy);
    const Tensor magnitude = sqrt(maximum(energy, kKerasEpsilon));
    return mode == "magnitude" ? magnitude : log(magnitude);
  }

  STFTSpectrogramOptions options_;
  ChannelLayout layout_;
  Weight real_kernel_, imag_kernel_;
};

const Registration<STFTSpectrogramLayer> stft_spectrogram_registration{"STFTSpectrogram"};

}  // namespace

STFTSpectrogram::STFTSpectrogram(const STFTSpectrogramOptions& options)
    : Layer(std::make_shared<STFTSpectrogramLayer>(options), options) {}

}  // namespace kerata
