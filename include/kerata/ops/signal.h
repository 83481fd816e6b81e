#pragma once

#include <cstdint>
#include <optional>
#include <variant>

#include "kerata/tensor.h"

/// Fourier transforms and windows, in float32. A transform of any length n up to 2^24 takes about n log n steps. Those
/// are matrix products, so the `Precision` of a compiled function applies to them.
namespace kerata {

/// Complex numbers, as two tensors of one shape.
struct ComplexPair {
  Tensor real;
  Tensor imag;
};

/// Along the last axis.
ComplexPair fft(const ComplexPair& x);
/// Along the last two axes.
ComplexPair fft2(const ComplexPair& x);
ComplexPair ifft2(const ComplexPair& x);
/// The `fft_length / 2 + 1` first terms of the transform of a real `x`, which is cut or padded to that length.
ComplexPair rfft(const Tensor& x, std::optional<std::int64_t> fft_length = {});
/// The inverse of `rfft`. By default `fft_length` is the even one.
Tensor irfft(const ComplexPair& x, std::optional<std::int64_t> fft_length = {});

/// Replaces the last axis by two: the whole sequences that start `sequence_stride` apart, and their elements.
Tensor extract_sequences(const Tensor& x, std::int64_t sequence_length, std::int64_t sequence_stride);

/// These are periodic, unlike `hanning` and `hamming`.
enum class NamedWindow { Hann, Hamming };
/// One by name, or `sequence_length` weights. With an undefined tensor, all `fft_length` elements have the weight 1.
using StftWindow = std::variant<NamedWindow, Tensor>;

/// The `rfft` of each windowed sequence: (..., sequences, `fft_length / 2 + 1`). With `center`, `x` is first reflected
/// at both ends, so that sequence i has its middle at `i * sequence_stride`.
ComplexPair stft(const Tensor& x, std::int64_t sequence_length, std::int64_t sequence_stride, std::int64_t fft_length,
                 const StftWindow& window = NamedWindow::Hann, bool center = true);
/// The inverse of `stft`, cut to at most `length`.
Tensor istft(const ComplexPair& x, std::int64_t sequence_length, std::int64_t sequence_stride, std::int64_t fft_length,
             std::optional<std::int64_t> length = {}, const StftWindow& window = NamedWindow::Hann, bool center = true);

/// These five are symmetric windows of `x` elements.
Tensor bartlett(std::int64_t x);
Tensor blackman(std::int64_t x);
Tensor hamming(std::int64_t x);
Tensor hanning(std::int64_t x);
Tensor kaiser(std::int64_t x, const Tensor& beta);

}  // namespace kerata
