#include <cmath>
#include <numbers>

#include "kerata/ops.h"
#include "support/testing.h"

namespace kerata::test {
namespace {

// A matrix of these lengths would not fit into memory. The second is prime.
TEST(Signal, ALongTransformIsAccurate) {
  for (const std::int64_t length : {3 << 17, 131101}) {
    const Array x = random_array({length}, 1);
    const ComplexPair spectrum = rfft(x);
    const Array real = spectrum.real.to_array(), imag = spectrum.imag.to_array();
    const std::span values = x.values();
    for (const std::int64_t k : {std::int64_t{1}, length / 3 + 1, length / 2}) {
      double cosines = 0, sines = 0;
      for (std::int64_t j = 0; j < length; ++j) {
        const double angle = -2 * std::numbers::pi * static_cast<double>(j * k % length) / length;
        cosines += values[j] * std::cos(angle);
        sines += values[j] * std::sin(angle);
      }
      EXPECT_LT(std::hypot(real.at(k) - cosines, imag.at(k) - sines), 3e-6 * std::sqrt(length)) << length << " " << k;
    }
    EXPECT_LT(relative_error({irfft(spectrum, length).to_array()}, {x}), 3e-6) << length;
  }
}

// Keras on JAX cannot judge the second: where sequences just touch, its istft halves the stride.
TEST(Signal, IstftUndoesStft) {
  const Array x = random_array({2, 96}, 2);
  EXPECT_LT(relative_error({istft(stft(x, 12, 4, 16), 12, 4, 16).to_array()}, {x}), 1e-5);
  const ComplexPair touching = stft(x, 16, 16, 16, NamedWindow::Hamming, false);
  EXPECT_LT(relative_error({istft(touching, 16, 16, 16, {}, NamedWindow::Hamming, false).to_array()}, {x}), 1e-5);
}

}  // namespace
}  // namespace kerata::test
