// The gamma function and its relatives.

#include <cmath>
#include <limits>
#include <numbers>

#include "kerata/ops.h"
#include "tensor/lowering.h"
#include "tensor/operation.h"
#include "tensor/ops/formulas.h"

namespace kerata {
namespace {

// For x of at least a half. Below 8, the roots at 1 and 2 are factors, and the polynomial is a least-squares fit of the
// rest. Stirling's series follows.
Tensor positive_lgamma(const Tensor& x) {
  const Tensor t = log(x), inverse = 1 / x;
  const Tensor near = (x - 1) * (x - 2) / (x + 1) *
                      tensor::polynomial(t, {-8.5919288e-07, 1.04469236e-05, -4.74051194e-06, -0.000184007804,
                                             -0.00106472697, 0.00521106226, 0.108973064, 0.0867128968, 1.15443134});
  const Tensor far = (x - 0.5) * (t - 1) + 0.5 * (std::log(2 * std::numbers::pi) - 1) +
                     inverse * tensor::polynomial(square(inverse), {-1 / 360.0, 1 / 12.0});
  return where(x < 8, near, far);
}

// Below a half, by Euler's reflection formula.
Tensor plain_lgamma(const Tensor& x) {
  const Tensor reflects = x < 0.5, fraction = x - round(x);
  const Tensor y = positive_lgamma(where(reflects, 1 - x, x));
  const Tensor reflected = -log(abs(sin(std::numbers::pi * fraction)) * std::numbers::inv_pi) - y;
  return where(reflects, where(x == floor(x), tensor::highest(DType::Float32), reflected), y);
}

// The derivative of lgamma. Its recurrence leads up to where the asymptotic series holds.
Tensor digamma(const Tensor& x) {
  constexpr int kSteps = 5;
  const Tensor reflects = x < 0.5, start = where(reflects, 1 - x, x), inverse = 1 / (start + kSteps);
  Tensor y =
      log(start + kSteps) - 0.5 * inverse + tensor::polynomial(square(inverse), {-1 / 252.0, 1 / 120.0, -1 / 12.0, 0});
  for (int step = kSteps - 1; step >= 0; --step) y -= 1 / (start + step);
  const Tensor fraction = where(reflects, x - round(x), 0.25);
  const Tensor reflected = y - std::numbers::pi / tan(std::numbers::pi * fraction);
  return select({fraction == 0, reflects}, {std::numeric_limits<double>::quiet_NaN(), reflected}, y);
}

// The three expansions of gammainc each take a fixed number of terms, which is enough in that one's region.

// For x below a + 1: the power series, without its factor x^a * exp(-x) / gamma(a + 1).
Tensor lower_gamma_series(const Tensor& a, const Tensor& x) {
  Tensor series = 1;
  for (int k = 32; k > 0; --k) series = 1 + series * (x / (a + k));
  return series;
}

// From there on: Legendre's continued fraction for 1 - gammainc, without the same factor.
Tensor upper_gamma_fraction(const Tensor& a, const Tensor& x) {
  const Tensor gap = x - a;
  Tensor rest = 0;
  for (int k = 20; k > 0; --k) rest = k * (a - k) / (gap + (2 * k + 1) + rest);
  return a / (gap + 1 + rest);
}

// For a large a, and x = a * (1 + excess) near it, where both converge slowly: Temme's uniform expansion.
Tensor central_gammainc(const Tensor& a, const Tensor& excess) {
  Tensor ratio = 0;  // 2 * (excess - log1p(excess)) / excess^2, without the cancellation.
  for (int k = 18; k >= 2; --k) ratio = 2.0 / k - excess * ratio;
  const Tensor eta = excess * sqrt(ratio), z = eta * sqrt(0.5 * a);
  Tensor series = tensor::polynomial(eta, {571 / 2488320.0, 101 / 155520.0});
  series = series / a + tensor::polynomial(eta, {1 / 1296.0, -139 / 51840.0, 25 / 6048.0});
  series = series / a + tensor::polynomial(eta, {1 / 4860.0, -77 / 77760.0, 1 / 378.0, -1 / 288.0, -1 / 540.0});
  series = series / a + tensor::polynomial(
                            eta, {1 / 25515.0, -139 / 777600.0, 1 / 2835.0, 1 / 864.0, -2 / 135.0, 1 / 12.0, -1 / 3.0});
  return 0.5 * erfc(-z) - exp(-square(z)) * rsqrt(2 * std::numbers::pi * a) * series;
}

// Outside its region each expansion gets harmless arguments, so that the gradient stays finite.
Tensor finite_gammainc(const Tensor& a, const Tensor& x) {
  constexpr double kLargeShape = 10, kNearShape = 0.4;
  const Tensor is_central = (a >= kLargeShape) & (abs(x - a) < kNearShape * a), is_low = x < a + 1;
  const Tensor large = where(is_central, a, kLargeShape), small = where(is_central, 0, a);
  const Tensor factor = exp(small * log(x) - x - lgamma(small + 1));
  return select({is_central, is_low},
                {central_gammainc(large, where(is_central, x - a, 0) / large),
                 factor * lower_gamma_series(a, where(is_low, x, 0))},
                1 - factor * upper_gamma_fraction(where(is_low, 0, a), where(is_low, 1, x)));
}

}  // namespace

Tensor lgamma(const Tensor& x) {
  KERATA_OPERATION("math.Lgamma", lgamma, x);
  return tensor::with_slope("lgamma", x, plain_lgamma, [](const Tensor& at, const Tensor&) { return digamma(at); });
}

Tensor gammainc(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("math.Gammainc", gammainc, x1, x2);
  return tensor::in_float32(x1, x2, [](const Tensor& a, const Tensor& x) {
    const Tensor is_inside = (a >= 0) & (x > 0) & isfinite(a) & isfinite(x);
    const Tensor is_edge = (a >= 0) & (x >= 0) & (a != x);
    return select({is_inside, is_edge}, {finite_gammainc(where(is_inside, a, 1), where(is_inside, x, 1)), x > a},
                  std::numeric_limits<double>::quiet_NaN());
  });
}

}  // namespace kerata
