// The functions that are formulas of other ops, against the C library in doubles: near 0, at their seams and in their
// tails, where a comparison of whole arrays with Keras would not see a wrong element.

#include <cmath>
#include <numbers>

#include "kerata/function.h"
#include "kerata/ops.h"
#include "support/testing.h"

namespace kerata {
namespace {

constexpr int kSweepPoints = 400;

// In equal ratios, and with `both_signs` every other one negative.
Array sweep(double least, double most, bool both_signs = false) {
  std::vector<double> points(kSweepPoints);
  for (int i = 0; i < kSweepPoints; ++i) {
    points[i] = least * std::pow(most / least, i / (kSweepPoints - 1.0)) * (both_signs && i % 2 == 1 ? -1 : 1);
  }
  return {{kSweepPoints}, points};
}

// The error is relative, down to values of `floor`.
void expect_accurate(const Tensor& found, const Array& x, const std::function<double(double)>& exact, double tolerance,
                     double floor = 1e-30) {
  const Array values = found.to_array();
  for (std::int64_t i = 0; i < x.size(); ++i) {
    const double wanted = exact(x.at(i));
    ASSERT_NEAR(values.at(i), wanted, tolerance * std::max(std::abs(wanted), floor)) << "at " << x.at(i);
  }
}

Tensor slope_of(const std::function<Tensor(const Tensor&)>& f, const Tensor& x) {
  return grad([&](const Tensor& at) { return sum(f(at)); })(x);
}

double central_difference(const std::function<double(double)>& f, double x, double step) {
  return (f(x + step) - f(x - step)) / (2 * step);
}

TEST(Accuracy, OfElementaryFunctionsAndTheirSlopes) {
  struct Row {
    const char* name;
    Tensor (*ours)(const Tensor&);
    Array x;
    double (*exact)(double), (*slope)(double);
  };
  const std::vector<Row> rows{
      {"cbrt", cbrt, sweep(1e-37, 1e38, true), std::cbrt, [](double x) { return std::cbrt(x) / (3 * x); }},
      {"exp2", exp2, sweep(1e-9, 99, true), std::exp2, [](double x) { return std::exp2(x) * std::numbers::ln2; }},
      {"tan", tan, sweep(1e-20, 1e6, true), std::tan, [](double x) { return std::pow(std::cos(x), -2); }},
      {"arcsin", arcsin, sweep(1e-20, 0.9999999, true), std::asin, [](double x) { return 1 / std::sqrt(1 - x * x); }},
      {"arccos", arccos, sweep(1e-3, 0.9999999, true), std::acos, [](double x) { return -1 / std::sqrt(1 - x * x); }},
      {"arctan", arctan, sweep(1e-20, 1e30, true), std::atan, [](double x) { return 1 / (1 + x * x); }},
      {"sinh", sinh, sweep(1e-20, 89.4, true), std::sinh, std::cosh},
      {"cosh", cosh, sweep(1e-20, 89.4, true), std::cosh, std::sinh},
      {"arcsinh", arcsinh, sweep(1e-20, 3e38, true), std::asinh, [](double x) { return 1 / std::hypot(x, 1); }},
      {"arccosh", arccosh, sweep(1.0000002, 3e38), std::acosh, [](double x) { return 1 / std::sqrt(x * x - 1); }},
      {"arctanh", arctanh, sweep(1e-20, 0.9999999, true), std::atanh, [](double x) { return 1 / (1 - x * x); }},
  };
  for (const Row& row : rows) {
    SCOPED_TRACE(row.name);
    expect_accurate(row.ours(row.x), row.x, row.exact, 1e-6);
    expect_accurate(slope_of(row.ours, row.x), row.x, row.slope, 1e-6);
  }
}

TEST(Accuracy, OfTheSlopeOfSincNearZero) {
  const Array x = sweep(1e-20, 0.9, true);
  const auto slope = [](double at) {
    return -std::copysign(std::numbers::pi, at) * std::sph_bessel(1, std::numbers::pi * std::abs(at));
  };
  expect_accurate(slope_of(sinc, x), x, slope, 2e-6);
}

TEST(Accuracy, OfErfcAndErfinv) {
  // The rounding of x * x is an error of its own size in the exponent.
  expect_accurate(erfc(sweep(1e-3, 2, true)), sweep(1e-3, 2, true), [](double x) { return std::erfc(x); }, 1e-6);
  expect_accurate(erfc(sweep(2, 9)), sweep(2, 9), [](double x) { return std::erfc(x); }, 5e-6, 1e-37);

  const auto inverse = [](double x) {
    double y = 0;
    for (int step = 0; step < 40; ++step) y -= (std::erf(y) - x) * std::exp(y * y) / (2 * std::numbers::inv_sqrtpi);
    return y;
  };
  for (const Array& x : {sweep(1e-20, 0.9, true), (1 - Tensor(sweep(6e-8, 0.5))).to_array()}) {
    expect_accurate(erfinv(x), x, inverse, 1e-6);
  }
}

TEST(Accuracy, OfI0) {
  for (const Array& x : {sweep(1e-20, 1, true), sweep(1, 88, true)}) {
    expect_accurate(i0(x), x, [](double at) { return std::cyl_bessel_i(0, std::abs(at)); }, 1e-6);
    expect_accurate(
        slope_of(i0, x), x, [](double at) { return std::copysign(std::cyl_bessel_i(1, std::abs(at)), at); }, 1e-6);
  }
}

TEST(Accuracy, OfLgammaAlsoAtItsRoots) {
  const auto exact = [](double x) { return std::lgamma(x); };
  const auto slope = [&](double x) { return central_difference(exact, x, 1e-7 * std::abs(x)); };
  for (const Array& x : {sweep(1e-30, 1e30), sweep(0.4, 12)}) {
    expect_accurate(lgamma(x), x, exact, 1e-6);
    expect_accurate(slope_of(lgamma, x), x, slope, 1e-6, 1);
  }
  const Array below_zero = sweep(-1e-3, -20.5);
  expect_accurate(lgamma(below_zero), below_zero, exact, 2e-6, 1);
  expect_accurate(slope_of(lgamma, below_zero), below_zero, slope, 1e-5, 1);
}

// The power series converges everywhere, given enough terms.
double exact_gammainc(double a, double x) {
  double total = 0, term = 1;
  for (int k = 0; k < x - a || term > 1e-17 * total; ++k) {
    term = std::exp((a + k) * std::log(x) - x - std::lgamma(a + k + 1));
    total += term;
  }
  return total;
}

TEST(Accuracy, OfGammaincInEachRegion) {
  const FlatFunction with_slopes([](const Tensors& in) {
    const Tensors slopes = value_and_grad([](const Tensors& at) { return sum(gammainc(at[0], at[1])); }, in).gradients;
    return Tensors{gammainc(in[0], in[1]), slopes[0], slopes[1]};
  });
  for (const double a : {0.015625, 0.5, 1.0, 3.25, 9.875, 10.0, 45.0, 3000.0}) {
    SCOPED_TRACE(a);
    const Array x = a < 100 ? sweep(a / 50, 4 * a + 20) : sweep(0.85 * a, 1.1 * a);
    const Tensors found = with_slopes({full(x.shape(), a), x});
    const auto by_shape = [&](double at) {
      return central_difference([&](double moved) { return exact_gammainc(moved, at); }, a, 1e-4 * std::sqrt(a));
    };
    const auto density = [&](double at) { return std::exp((a - 1) * std::log(at) - at - std::lgamma(a)); };
    expect_accurate(found[0], x, [&](double at) { return exact_gammainc(a, at); }, 1e-5, 1e-2);
    expect_accurate(found[1], x, by_shape, 3e-5, 1e-2);
    expect_accurate(found[2], x, density, 3e-5, 1e-2);
  }
}

}  // namespace
}  // namespace kerata
