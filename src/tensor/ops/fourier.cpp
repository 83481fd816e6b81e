#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/format.h"
#include "kerata/ops.h"
#include "tensor/operation.h"
#include "tensor/ops/frames.h"

namespace kerata {
namespace {

// The largest transform that is one matrix product.
constexpr std::int64_t kLargestRadix = 64;
constexpr std::int64_t kLongestTransform = 1 << 24;

// In this file an undefined imaginary part is zero.
ComplexPair each_part(const ComplexPair& x, const std::function<Tensor(const Tensor&)>& change) {
  return {change(x.real), x.imag.defined() ? change(x.imag) : Tensor()};
}

ComplexPair complex_product(const ComplexPair& a, const ComplexPair& b,
                            Tensor (*times)(const Tensor&, const Tensor&) = multiply) {
  if (!a.imag.defined()) return {times(a.real, b.real), times(a.real, b.imag)};
  return {times(a.real, b.real) - times(a.imag, b.imag), times(a.real, b.imag) + times(a.imag, b.real)};
}

// Element i is exp(-2 pi sqrt(-1) exponent(i) / period), computed in double.
ComplexPair roots_of_unity(const Shape& shape, std::int64_t period, const auto& exponent) {
  Array real = Array::uninitialized(shape), imag = Array::uninitialized(shape);
  const std::span cosines = real.mutable_values(), sines = imag.mutable_values();
  for (std::int64_t i = 0; i < std::ssize(cosines); ++i) {
    const double angle = -2 * std::numbers::pi * static_cast<double>(exponent(i) % period) / period;
    cosines[i] = static_cast<float>(std::cos(angle));
    sines[i] = static_cast<float>(std::sin(angle));
  }
  return {real, imag};
}

// The exponent is the place along the first axis times that along the last.
ComplexPair table_of_roots(const Shape& shape, std::int64_t period) {
  return roots_of_unity(shape, period, [columns = shape[-1]](std::int64_t i) { return i / columns * (i % columns); });
}

bool splits_into_radices(std::int64_t length) {
  for (std::int64_t factor = 2; factor <= kLargestRadix; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length == 1;
}

// The factor that comes nearest to splitting the length evenly among the fewest stages.
std::int64_t next_radix(std::int64_t length) {
  if (length <= kLargestRadix) return length;
  const double even = std::log2(length) / std::ceil(std::log2(length) / std::log2(kLargestRadix));
  const auto miss = [&](std::int64_t radix) { return std::abs(std::log2(radix) - even); };
  std::int64_t best = 0;
  for (std::int64_t radix = 2; radix <= kLargestRadix; ++radix) {
    if (length % radix == 0 && (best == 0 || miss(radix) < miss(best))) best = radix;
  }
  return best;
}

// Cooley and Tukey's method. Each stage turns the first digit of the input's place into a last one of the frequency's.
ComplexPair transform_in_stages(ComplexPair x) {
  const Shape shape = x.real.shape(), outer = shape.slice(0, shape.rank() - 1);
  const auto viewed = [&](const Shape& last) {
    return each_part(x, [&](const Tensor& part) { return reshape(part, outer + last); });
  };
  Shape digits;
  std::int64_t left = shape[-1];
  do {
    const std::int64_t radix = next_radix(left);
    left /= radix;
    x = each_part(viewed({radix, shape[-1] / radix}), [](const Tensor& part) { return swapaxes(part, -1, -2); });
    x = complex_product(x, table_of_roots({radix, radix}, radix), matmul);
    if (left > 1)
      x = complex_product(viewed({left, digits.elements(), radix}), table_of_roots({left, 1, radix}, left * radix));
    digits = digits + Shape{radix};
  } while (left > 1);

  Axes order(outer.rank() + digits.rank());
  std::iota(order.begin(), order.end(), 0);
  std::reverse(order.begin() + outer.rank(), order.end());
  return each_part(viewed(digits), [&](const Tensor& part) { return reshape(transpose(part, order), shape); });
}

// Cuts the last axis, or pads it with zeros.
ComplexPair with_length(const ComplexPair& x, std::int64_t length) {
  return each_part(x, [&](const Tensor& part) {
    const Tensor cut = slice(part, -1, 0, length);
    return tensor::zeros_around(cut, cut.rank() - 1, 0, length - cut.shape()[-1]);
  });
}

// A transform between two of these is the inverse one, times the length.
ComplexPair swap_parts(const ComplexPair& x) { return {x.imag, x.real}; }

// Bluestein's method: the transform is a convolution with a chirp, which can be computed at any greater length.
ComplexPair transform_by_convolution(const ComplexPair& x) {
  const std::int64_t length = x.real.shape()[-1];
  const auto padded = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(2 * length - 1)));
  const ComplexPair chirp = roots_of_unity({length}, 2 * length, [](std::int64_t i) { return i * i; });
  const ComplexPair filter = roots_of_unity({padded}, 2 * length, [&](std::int64_t i) {
    const std::int64_t lag = std::min(i, padded - i);
    return -lag * lag;
  });
  const ComplexPair response =
      each_part(transform_in_stages(filter), [&](const Tensor& part) { return part / padded; });
  const ComplexPair spectrum = transform_in_stages(with_length(complex_product(x, chirp), padded));
  const ComplexPair convolved = swap_parts(transform_in_stages(swap_parts(complex_product(spectrum, response))));
  return complex_product(with_length(convolved, length), chirp);
}

void expect_transform_length(std::int64_t length) {
  if (length < 1 || length > kLongestTransform) {
    reject("the length of a Fourier transform must be from 1 to 2^24, found {}", length);
  }
}

ComplexPair transform_last_axis(const ComplexPair& x) {
  const std::int64_t length = x.real.shape()[-1];
  expect_transform_length(length);
  return splits_into_radices(length) ? transform_in_stages(x) : transform_by_convolution(x);
}

ComplexPair transform_last_two_axes(const ComplexPair& x) {
  const auto turn = [](const Tensor& part) { return swapaxes(part, -1, -2); };
  return each_part(transform_last_axis(each_part(transform_last_axis(x), turn)), turn);
}

ComplexPair checked_pair(const ComplexPair& x, int least_rank) {
  if (x.real.shape() != x.imag.shape() || x.real.rank() < least_rank) {
    reject("expected a real and an imaginary part of one shape and a rank of at least {}, found {} and {}", least_rank,
           x.real.shape(), x.imag.shape());
  }
  return {cast(x.real, DType::Float32), cast(x.imag, DType::Float32)};
}

}  // namespace

ComplexPair fft(const ComplexPair& x) {
  KERATA_OPERATION("math.FFT", fft, x);
  return transform_last_axis(checked_pair(x, 1));
}

ComplexPair fft2(const ComplexPair& x) {
  KERATA_OPERATION("math.FFT2", fft2, x);
  return transform_last_two_axes(checked_pair(x, 2));
}

ComplexPair ifft2(const ComplexPair& x) {
  KERATA_OPERATION("math.IFFT2", ifft2, x);
  return each_part(swap_parts(transform_last_two_axes(swap_parts(checked_pair(x, 2)))),
                   [](const Tensor& part) { return part / (part.shape()[-2] * part.shape()[-1]); });
}

ComplexPair rfft(const Tensor& x, std::optional<std::int64_t> fft_length) {
  KERATA_OPERATION("math.RFFT", rfft, x, fft_length);
  const std::int64_t length = fft_length.value_or(x.shape()[-1]);
  expect_transform_length(length);
  return with_length(transform_last_axis(with_length({cast(x, DType::Float32), {}}, length)), length / 2 + 1);
}

Tensor irfft(const ComplexPair& x, std::optional<std::int64_t> fft_length) {
  KERATA_OPERATION("math.IRFFT", irfft, x, fft_length);
  const ComplexPair given = checked_pair(x, 1);
  const std::int64_t length = fft_length.value_or(2 * (given.real.shape()[-1] - 1)), terms = length / 2 + 1;
  expect_transform_length(length);
  // A term that has a conjugate among those left out counts twice, in the real part, which is all that is kept.
  const Tensor frequency = iota({terms}, 0);
  const Tensor weights = where((frequency == 0) | (2 * frequency == length), 1.0, 2.0) / length;
  const ComplexPair half = each_part(with_length(given, terms), [&](const Tensor& part) { return part * weights; });
  return transform_last_axis(swap_parts(with_length(half, length))).imag;
}

}  // namespace kerata
