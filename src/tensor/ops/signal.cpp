#include <numbers>

#include "core/format.h"
#include "kerata/ops.h"
#include "tensor/operation.h"
#include "tensor/ops/frames.h"

namespace kerata {
namespace {

// These take places from -1 at a window's start to 1 at its end.
Tensor hann_at(const Tensor& place) { return 0.5 + 0.5 * cos(std::numbers::pi * place); }
Tensor hamming_at(const Tensor& place) { return 0.54 + 0.46 * cos(std::numbers::pi * place); }

// A periodic window is a symmetric one that is longer by one, without its end.
Tensor window_places(std::int64_t length, bool periodic = false) {
  tensor::expect_length("a window's length", length, 0);
  if (length <= 1) return zeros({length});
  const std::int64_t span = periodic ? length : length - 1;
  return (2 * iota({length}, 0, DType::Float32) - span) / span;
}

// The weights of all `fft_length` elements of a sequence, or undefined if there is no window.
Tensor stft_weights(const StftWindow& window, std::int64_t sequence_length, std::int64_t fft_length) {
  tensor::expect_length("sequence_length", sequence_length);
  tensor::expect_length("fft_length", fft_length, sequence_length);
  Tensor weights;
  if (const auto* name = std::get_if<NamedWindow>(&window)) {
    weights = (*name == NamedWindow::Hann ? hann_at : hamming_at)(window_places(sequence_length, true));
  } else {
    weights = std::get<Tensor>(window);
    if (!weights.defined()) return {};
    if (weights.shape() != Shape{sequence_length}) {
      reject("window must have sequence_length = {} elements, found the shape {}", sequence_length, weights.shape());
    }
  }
  const std::int64_t spare = fft_length - sequence_length;
  return tensor::zeros_around(cast(weights, DType::Float32), 0, spare / 2, spare - spare / 2);
}

}  // namespace

constexpr auto keras_names(NamedWindow) { return std::array{"hann", "hamming"}; }

// None is no window, and not the first by name.
void decode(const tensor::Values& values, const Config& config, StftWindow& window) {
  if (config.is_string()) {
    window = tensor::decoded<NamedWindow>(values, config);
  } else {
    window = tensor::decoded<Tensor>(values, config);
  }
}

Tensor extract_sequences(const Tensor& x, std::int64_t sequence_length, std::int64_t sequence_stride) {
  KERATA_OPERATION("math.ExtractSequences", extract_sequences, x, sequence_length, sequence_stride);
  tensor::expect_length("sequence_length", sequence_length);
  tensor::expect_length("sequence_stride", sequence_stride);
  return tensor::split_into_frames(x, x.shape().resolve(-1), sequence_length, sequence_stride);
}

ComplexPair stft(const Tensor& x, std::int64_t sequence_length, std::int64_t sequence_stride, std::int64_t fft_length,
                 const StftWindow& window, bool center) {
  KERATA_OPERATION("math.STFT", stft, x, sequence_length, sequence_stride, fft_length, window, center);
  const Tensor weights = stft_weights(window, sequence_length, fft_length);
  const std::int64_t margin = center ? fft_length / 2 : 0;
  if (x.shape()[-1] + 2 * margin < fft_length) {
    reject("a signal of shape {} is too short for an fft_length of {}", x.shape(), fft_length);
  }
  std::vector<PadWidth::Pair> widths(x.rank());
  widths.back() = {margin, margin};
  const Tensor sequences = extract_sequences(pad(x, widths, PadMode::Reflect), fft_length, sequence_stride);
  return rfft(weights.defined() ? sequences * weights : sequences);
}

Tensor istft(const ComplexPair& x, std::int64_t sequence_length, std::int64_t sequence_stride, std::int64_t fft_length,
             std::optional<std::int64_t> length, const StftWindow& window, bool center) {
  KERATA_OPERATION("math.ISTFT", istft, x, sequence_length, sequence_stride, fft_length, length, window, center);
  if (x.real.rank() < 2) reject("expected (..., sequences, frequencies), found the shape {}", x.real.shape());
  tensor::expect_length("sequence_stride", sequence_stride);
  tensor::expect_length("length", length.value_or(0), 0);
  const Tensor given = stft_weights(window, sequence_length, fft_length);
  const Tensor weights = given.defined() ? given : ones({fft_length});
  const Tensor sequences = irfft(x, fft_length) * weights;

  const Tensor squares = broadcast_to(square(weights), {sequences.shape()[-2], fft_length});
  const Tensor coverage = tensor::overlap_frames(squares, 0, sequence_stride);
  Tensor signal = tensor::overlap_frames(sequences, sequences.rank() - 2, sequence_stride);
  signal = signal / where(coverage > 1e-10, coverage, 1);
  // Without a window Keras scales the signal by the number of sequences that overlap.
  if (!given.defined()) signal = signal * (static_cast<double>(fft_length) / sequence_stride);
  const std::int64_t margin = center ? fft_length / 2 : 0;
  return slice(signal, -1, margin, length ? margin + *length : signal.shape()[-1] - margin);
}

Tensor bartlett(std::int64_t x) {
  KERATA_OPERATION("numpy", bartlett, x);
  return 1 - abs(window_places(x));
}

Tensor blackman(std::int64_t x) {
  KERATA_OPERATION("numpy", blackman, x);
  const Tensor angle = std::numbers::pi * window_places(x);
  return 0.42 + 0.5 * cos(angle) + 0.08 * cos(2 * angle);
}

Tensor hamming(std::int64_t x) {
  KERATA_OPERATION("numpy", hamming, x);
  return hamming_at(window_places(x));
}

Tensor hanning(std::int64_t x) {
  KERATA_OPERATION("numpy", hanning, x);
  return hann_at(window_places(x));
}

Tensor kaiser(std::int64_t x, const Tensor& beta) {
  KERATA_OPERATION("numpy", kaiser, x, beta);
  const Tensor sharpness = cast(beta, DType::Float32);
  return i0(sharpness * sqrt(maximum(1 - square(window_places(x)), 0))) / i0(sharpness);
}

}  // namespace kerata
