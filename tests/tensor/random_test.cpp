#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "kerata/function.h"
#include "kerata/ops.h"
#include "kerata/profile.h"
#include "kerata/seed.h"
#include "support/devices.h"
#include "support/testing.h"
#include "tensor/random_bits.h"

namespace kerata::test {
namespace {

constexpr std::int64_t kDraws = 20000;
constexpr DType kFloat = DType::Float32;

std::vector<double> numbers(const Tensor& x) {
  const Array array = x.to_array();
  std::vector<double> all(array.size());
  for (std::int64_t i = 0; i < array.size(); ++i) all[i] = array.at(i);
  return all;
}

// Kolmogorov and Smirnov's test, which a right distribution fails once in 100,000 times. With `whole` the samples are
// integers, and `cdf` is asked only for those.
::testing::AssertionResult follows(const Tensor& samples, const std::function<double(double)>& cdf,
                                   bool whole = false) {
  std::vector<double> sorted = numbers(samples);
  if (!std::ranges::all_of(sorted, [](double x) { return std::isfinite(x); })) {
    return ::testing::AssertionFailure() << "a sample is not finite";
  }
  std::ranges::sort(sorted);
  const auto count = static_cast<double>(sorted.size());
  double distance = 0;
  for (auto at = sorted.begin(); at != sorted.end();) {
    const auto after = std::upper_bound(at, sorted.end(), *at);
    distance = std::max({distance, std::abs(cdf(*at) - static_cast<double>(after - sorted.begin()) / count),
                         std::abs(cdf(*at - whole) - static_cast<double>(at - sorted.begin()) / count)});
    at = after;
  }
  if (distance * std::sqrt(count) < 2.47) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "the distribution is off by " << distance;
}

double uniform_cdf(double x) { return std::clamp(x, 0.0, 1.0); }

double normal_cdf(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }

double gamma_cdf(double alpha, double x) {
  double term = std::exp(alpha * std::log(x) - x - std::lgamma(alpha + 1)), total = 0;
  for (int i = 1; term > 1e-17 * total; ++i) {
    total += term;
    term *= x / (alpha + i);
  }
  return total;
}

double binomial_cdf(double trials, double chance, double most) {
  double term = std::exp(trials * std::log1p(-chance)), total = 0;
  for (int k = 0; k <= most; ++k) {
    total += term;
    term *= (trials - k) / (k + 1) * chance / (1 - chance);
  }
  return total;
}

Tensor uniform_of(const random::Seed& seed, std::int64_t count = kDraws) {
  return random::uniform({count}, {.seed = seed});
}

// The fractional part of a sum, and of a difference, is uniform if the two are independent.
bool are_independent(const Tensor& a, const Tensor& b) {
  return follows((a + b) % 1, uniform_cdf) && follows((a - b) % 1, uniform_cdf) &&
         follows(a * b, [](double x) { return x > 0 ? x - x * std::log(x) : 0; });
}

TEST(Random, TheHashKeepsTheBitsThatCheckpointsResumeOn) {
  const tensor::RandomKey key{.seed = full({}, 7, DType::UInt32), .step = full({}, 2, DType::UInt32), .draw = 1};
  const Tensor bits = tensor::random_bits(tensor::random_places({3}, true), key);
  EXPECT_EQ(numbers(bits), (std::vector<double>{2544912170, 2807665195, 49164214}));
}

TEST(Random, UniformAndNormalHaveTheirDistributions) {
  EXPECT_TRUE(
      follows(random::uniform({kDraws}, {.minval = -3, .maxval = 5, .seed = 1}), [](double x) { return (x + 3) / 8; }));
  const random::NormalOptions options{.mean = 2, .stddev = 3, .seed = 2};
  EXPECT_TRUE(follows((random::normal({kDraws}, options) - 2) / 3, normal_cdf));
  const Tensor truncated = (random::truncated_normal({kDraws}, options) - 2) / 3;
  EXPECT_TRUE(follows(truncated, [](double x) { return (normal_cdf(x) - normal_cdf(-2)) / (1 - 2 * normal_cdf(-2)); }));
  EXPECT_LE(max(abs(truncated)).item(), 2);
  EXPECT_FALSE(follows(truncated, normal_cdf));
}

TEST(Random, UniformNeverRoundsUpToItsEnd) {
  EXPECT_LT(max(random::uniform({kDraws}, {.dtype = DType::BFloat16, .seed = 1})).item(), 1);
  EXPECT_LT(max(random::uniform({kDraws}, {.minval = 1e7, .maxval = 1e7 + 4, .seed = 1})).item(), 1e7 + 4);
}

TEST(Random, RandintIsEvenOverAnyRange) {
  struct Range {
    std::int64_t first, end;
    DType dtype;
  };
  for (const auto& [first, end, dtype] :
       {Range{-3, 4, DType::Int32}, Range{-128, 128, DType::Int8}, Range{0, 3LL << 30, DType::UInt32},
        Range{0, 1LL << 32, DType::UInt32}, Range{-(1LL << 31), 1LL << 31, DType::Int32}}) {
    const auto cdf = [&](double x) { return (x + 1 - first) / static_cast<double>(end - first); };
    EXPECT_TRUE(follows(random::randint({kDraws}, first, end, dtype, 1), cdf, true)) << end;
  }
  // Scaling only 32 bits would give every third number twice as often.
  const Tensor thirds = random::randint({kDraws}, 0, 3LL << 30, DType::UInt32, 2) % 3;
  EXPECT_TRUE(follows(thirds, [](double x) { return (x + 1) / 3; }, true));
}

TEST(Random, GammaHasItsDistributionForAnyAlpha) {
  const auto draw = function([](const Tensor& alpha) { return random::gamma({kDraws}, alpha, kFloat, 3); });
  for (const double alpha : {0.2, 0.999, 1.0, 2.5, 100.0}) {
    EXPECT_TRUE(follows(draw(alpha), [&](double x) { return gamma_cdf(alpha, x); })) << alpha;
  }
  EXPECT_TRUE(follows(draw(1e8), [](double x) { return normal_cdf((x - 1e8) / 1e4); }));
  EXPECT_NEAR(mean(draw(1e-3) < 1e-30).item(), gamma_cdf(1e-3, 1e-30), 0.01);

  const std::vector odd = numbers(random::gamma({5}, Array({5}, {0, INFINITY, 3e38, -1, NAN}), kFloat, 1));
  EXPECT_EQ(odd[0], 0);
  EXPECT_EQ(odd[1], INFINITY);
  EXPECT_EQ(odd[2], 3e38F);
  EXPECT_TRUE(std::isnan(odd[3]) && std::isnan(odd[4]));
}

TEST(Random, BetaHasItsDistribution) {
  const auto draw = function([](const Tensor& a, const Tensor& b) { return random::beta({kDraws}, a, b, kFloat, 4); });
  EXPECT_TRUE(follows(draw(0.5, 0.5), [](double x) { return 2 * std::asin(std::sqrt(x)) / std::numbers::pi; }));
  EXPECT_TRUE(follows(draw(0.2, 1.0), [](double x) { return std::pow(x, 0.2); }));
  EXPECT_TRUE(follows(draw(3.0, 7.0), [](double x) { return 1 - binomial_cdf(9, x, 2); }));
  EXPECT_TRUE(follows(draw(1.0, 1e9), [](double x) { return -std::expm1(-1e9 * x); }));
  EXPECT_TRUE(follows(draw(1e-20, 3e-20), [](double x) { return x < 0 ? 0 : x < 1 ? 0.75 : 1; }, true));
}

TEST(Random, BinomialHasItsDistribution) {
  const auto draw =
      function([](const Tensor& n, const Tensor& p) { return random::binomial({kDraws}, n, p, kFloat, 5); });
  for (const auto& [n, p] : {std::pair{1.0, 0.3}, {2.0, 0.5}, {13.0, 0.9}, {500.0, 0.4}, {1e12, 3e-12}}) {
    EXPECT_TRUE(follows(draw(n, p), [&](double k) { return binomial_cdf(n, p, k); }, true)) << n;
  }
  EXPECT_TRUE(follows(draw(1e9, 0.25), [](double k) { return normal_cdf((k - 2.5e8) / std::sqrt(1.875e8)); }));
  EXPECT_NEAR(random::binomial({}, 3e38, 0.25, kFloat, 1).item() / 3e38, 0.25, 1e-5);
}

TEST(Random, AGammaSampleMovesWithAlphaAsItsQuantileDoes) {
  const auto samples = [](const Tensor& alpha) { return random::gamma(alpha.shape(), alpha, kFloat, 6); };
  const auto slopes = grad([&](const Tensor& alpha) { return sum(samples(alpha)); });
  for (const double alpha : {1.0, 3.5, 200.0}) {
    const std::vector x = numbers(samples(full({200}, alpha))), slope = numbers(slopes(full({200}, alpha)));
    for (std::size_t i = 0; i < x.size(); ++i) {
      const double density = std::exp((alpha - 1) * std::log(x[i]) - x[i] - std::lgamma(alpha));
      const double expected = (gamma_cdf(alpha - 1e-4, x[i]) - gamma_cdf(alpha + 1e-4, x[i])) / 2e-4 / density;
      EXPECT_NEAR(slope[i], expected, 1e-3 * expected) << alpha;
    }
  }
  // The means are alpha, and a / (a + 2).
  EXPECT_NEAR(mean(slopes(full({kDraws}, 0.3))).item(), 1, 0.04);
  const auto beta_mean = [](const Tensor& a) { return mean(random::beta({kDraws}, a, 2, kFloat, 7)); };
  EXPECT_NEAR(grad(beta_mean)(full({}, 0.5)).item(), 2 / 6.25, 0.01);
}

TEST(Random, CategoricalFollowsTheSoftmaxOfEachRow) {
  constexpr int kClasses = 1000;
  const Tensor label = arange(kClasses);
  const Tensor logits = stack({1e3 + log(1.0 + label), where(label % 2 == 0, 0.0, -INFINITY)});
  const Tensors rows = unstack(random::categorical(logits, kDraws, DType::Int32, 1));
  EXPECT_TRUE(follows(rows[0], [](double k) { return (k + 1) * (k + 2) / (kClasses * (kClasses + 1)); }, true));
  EXPECT_TRUE(follows(rows[1], [](double k) { return (std::floor(k / 2) + 1) / (kClasses / 2.0); }, true));
  EXPECT_EQ(max(rows[1] % 2).item(), 0);
  EXPECT_LT(max(random::categorical(full({1, 3}, NAN), 4, DType::Int32, 1)).item(), 3);
}

TEST(Random, ShuffleGivesAllOrdersEquallyOften) {
  const Tensor shuffled = random::shuffle(iota({kDraws, 4}, 1), -1, 1);
  std::map<double, int> orders;
  for (const double code : numbers(sum(shuffled << (2 * arange(4)), 1))) ++orders[code];
  ASSERT_EQ(orders.size(), 24);
  const double expected = kDraws / 24.0;
  double chi_square = 0;
  for (const auto& [code, count] : orders) chi_square += (count - expected) * (count - expected) / expected;
  EXPECT_LT(chi_square, 64);  // Once in 100,000 times, with 23 degrees of freedom.
}

TEST(Random, DropoutsGradientIsItsMask) {
  const Tensor x = ones({100});
  const Tensor slope = grad([](const Tensor& y) { return sum(random::dropout(y, 0.5, {}, 1)); })(x);
  EXPECT_EQ(slope.to_array(), random::dropout(x, 0.5, {}, 1).to_array());
}

TEST(Random, NeighbouringSeedsDrawsAndPlacesAreIndependent) {
  const random::SeedGenerator generator(1);
  const Tensor first = uniform_of(generator), second = uniform_of(generator);
  EXPECT_EQ(first.to_array(), uniform_of(1).to_array());
  EXPECT_FALSE(are_independent(first, first));
  EXPECT_TRUE(are_independent(first, second));
  EXPECT_TRUE(are_independent(first, uniform_of(0)));
  EXPECT_TRUE(are_independent(second, uniform_of(2)));
  for (const int shift : {1, 256}) {
    EXPECT_TRUE(are_independent(first, roll(first, shift))) << shift;
    EXPECT_TRUE(are_independent(first, roll(second, shift))) << shift;
  }
}

TEST(Random, AGeneratorAdvancesInAFunctionAndInALoop) {
  const random::SeedGenerator eager(9), compiled(9), looped(9);
  const auto draw = function([&] { return uniform_of(compiled, 4); });
  const auto body = [&](const Tensors&, const Tensors&) { return ScanResult{{}, {uniform_of(looped, 4)}}; };
  const Tensors rows = unstack(scan(body, {}, {arange(3)}).outputs[0]);
  for (const Tensor& row : rows) {
    const Array expected = uniform_of(eager, 4).to_array();
    EXPECT_EQ(draw().to_array(), expected);
    EXPECT_EQ(row.to_array(), expected);
  }
  EXPECT_EQ(numbers(looped.state()), (std::vector<double>{9, 3}));
}

TEST(Random, WithoutASeedItFollowsTheThreadsAndRefusesATrace) {
  set_random_seed(1);
  const Array first = uniform_of({}, 4).to_array();
  EXPECT_NE(uniform_of({}, 4).to_array(), first);
  set_random_seed(1);
  EXPECT_EQ(uniform_of({}, 4).to_array(), first);
  EXPECT_TRUE(rejects([] { function([] { return uniform_of({}, 4); })(); }, {"needs a seed", "SeedGenerator"}));
  EXPECT_TRUE(rejects([] { uniform_of(ones({2})); }, {"uint32", "float32"}));
}

TEST(Random, EveryDeviceDrawsTheSame) {
  const Array logits = random_array({4, 50}, 1);
  const auto exact = function([&] {
    return Tensors{uniform_of(1, 200), random::randint({200}, -5, 1 << 30, DType::Int32, 1),
                   random::shuffle(arange(200), 0, 1), random::categorical(logits, 50, DType::Int32, 1),
                   random::binomial({200}, 30, 0.4, kFloat, 1)};
  });
  const auto rounded = function([] {
    return stack({random::normal({200}, {.seed = 1}), random::truncated_normal({200}, {.seed = 1}),
                  random::gamma({200}, 0.7, kFloat, 1), random::beta({200}, 2, 3, kFloat, 1)});
  });
  const Tensors expected = exact();
  const Array nearly = rounded().to_array();
  for (const std::string& name : device_names()) {
    const DeviceScope scope(Placement::of_type(name, 1));
    const Tensors found = exact();
    for (std::size_t i = 0; i < found.size(); ++i) EXPECT_EQ(found[i].to_array(), expected[i].to_array()) << name << i;
    EXPECT_LT(relative_error({rounded().to_array()}, {nearly}), 1e-5) << name;
  }
}

TEST(Random, ALargeDrawOutsideATraceStoresOnlyItsResult) {
  const Shape shape{9'000'000};  // Too large for an operation to wait for the next.
  const KernelProfile profile;
  random::uniform(shape).to_array();
  random::truncated_normal(shape).to_array();
  double bytes = 0;
  for (const KernelTime& kernel : profile.kernels()) bytes += kernel.bytes;
  EXPECT_NEAR(bytes, 2 * 4 * 9e6, 1e4);
}

}  // namespace
}  // namespace kerata::test
