#include <cmath>

#include "kerata/constraints.h"
#include "kerata/initializers.h"
#include "kerata/regularizers.h"
#include "support/testing.h"

namespace kerata::test {
namespace {

Array drawn(const Initializer& initializer, const Shape& shape, std::uint32_t seed = 1) {
  return initializer.impl().call(shape, seed);
}

TEST(Initializers, FillWithConstants) {
  EXPECT_EQ(drawn("zeros", {3}), Array({3}, {0, 0, 0}));
  EXPECT_EQ(drawn("ones", {3}), Array({3}, {1, 1, 1}));
  EXPECT_EQ(drawn(initializers::Constant(0.25), {2}), Array({2}, {0.25, 0.25}));
  EXPECT_EQ(drawn(initializers::Identity(2), {2, 3}), Array({2, 3}, {2, 0, 0, 0, 2, 0}));
  Initializer listed;
  from_config(Config::parse(R"({"class_name": "Constant", "config": {"value": [1, 2]}})"), listed);
  EXPECT_EQ(drawn(listed, {2, 2}), Array({2, 2}, {1, 2, 1, 2}));
  EXPECT_TRUE(rejects([&] { drawn(listed, {3}); }, {"(2", "(3"}));
  const Config ragged = Config::parse(R"({"class_name": "Constant", "config": {"value": [[1, 2], [3]]}})");
  EXPECT_TRUE(rejects([&] { from_config(ragged, listed); }, {"Constant", "different lengths"}));
}

TEST(Initializers, DrawFromKerasDistributions) {
  const Shape shape{3, 3, 51, 101};
  constexpr double kFanIn = 9 * 51, kFanOut = 9 * 101, kTruncated = 0.8796256610342398;
  // How many standard deviations away the farthest of these many values lies.
  const std::pair uniform{1.72, 1.74}, truncated{1.99 / kTruncated, 2.001 / kTruncated}, normal{3.5, 6.0};
  struct Case {
    Initializer initializer;
    double mean, stddev;
    std::pair<double, double> reach;
  };
  const std::vector<Case> cases = {
      {"glorot_uniform", 0, std::sqrt(2 / (kFanIn + kFanOut)), uniform},
      {"glorot_normal", 0, std::sqrt(2 / (kFanIn + kFanOut)), truncated},
      {"he_uniform", 0, std::sqrt(2 / kFanIn), uniform},
      {"he_normal", 0, std::sqrt(2 / kFanIn), truncated},
      {"lecun_uniform", 0, std::sqrt(1 / kFanIn), uniform},
      {"lecun_normal", 0, std::sqrt(1 / kFanIn), truncated},
      {initializers::LecunUniform({.input_axes = Axes{0, 1}, .output_axes = Axes{3}}), 0, 1 / 3.0, uniform},
      {initializers::VarianceScaling({.scale = 3, .mode = "fan_out", .distribution = "untruncated_normal"}), 0,
       std::sqrt(3 / kFanOut), normal},
      {initializers::RandomUniform({.minval = 1, .maxval = 3}), 2, 1 / std::sqrt(3.0), uniform},
      {initializers::RandomNormal({.mean = -1, .stddev = 2}), -1, 2, normal},
      {"truncated_normal", 0, 0.05 * kTruncated, truncated},
  };
  for (const auto& [initializer, mean, stddev, reach] : cases) {
    SCOPED_TRACE(initializer.class_name());
    const Array array = drawn(initializer, shape);
    double sum = 0, squares = 0, neighbours = 0, farthest = 0, previous = 0;
    for (const float value : array.values()) {
      const double z = (value - mean) / stddev;
      sum += z;
      squares += z * z;
      neighbours += z * std::exchange(previous, z);
      farthest = std::max(farthest, std::abs(z));
    }
    EXPECT_NEAR(sum / array.size(), 0, 0.02);
    EXPECT_NEAR(squares / array.size(), 1, 0.03);
    EXPECT_NEAR(neighbours / array.size(), 0, 0.02);
    EXPECT_GT(farthest, reach.first);
    EXPECT_LT(farthest, reach.second);
  }
}

TEST(Initializers, FollowTheirOwnSeedOrElseTheGivenOne) {
  EXPECT_EQ(drawn("he_normal", {5}, 1), drawn("he_normal", {5}, 1));
  EXPECT_NE(drawn("he_normal", {5}, 1), drawn("he_normal", {5}, 2));
  const initializers::GlorotUniform seeded({.seed = 7});
  EXPECT_EQ(drawn(seeded, {5}, 1), drawn(seeded, {5}, 2));
  EXPECT_NE(drawn(seeded, {5}), drawn(initializers::GlorotUniform({.seed = 8}), {5}));
}

TEST(Initializers, OrthogonalGivesOrthogonalRowsOrColumns) {
  for (const Shape& shape : {Shape{16, 64}, Shape{32, 32}, Shape{3, 3, 4, 8}}) {
    const Tensor matrix = drawn(initializers::Orthogonal({.gain = 2}), shape).reshape({-1, shape[-1]});
    const bool wide = matrix.shape()[0] < matrix.shape()[1];
    const Tensor products = wide ? matmul(matrix, transpose(matrix)) : matmul(transpose(matrix), matrix);
    EXPECT_LT(relative_error(products.to_array(), drawn(initializers::Identity(4), products.shape())), 1e-6);
  }
}

TEST(Initializers, RefuseWhatMakesNoSense) {
  EXPECT_TRUE(rejects([] { drawn("orthogonal", {5}); }, {"Orthogonal", "two axes"}));
  EXPECT_TRUE(rejects([] { drawn("identity", {2, 2, 2}); }, {"Identity", "(2, 2, 2)"}));
  EXPECT_TRUE(rejects([] { initializers::VarianceScaling({.mode = "fan"}); }, {"mode", "fan_avg", "'fan'"}));
  EXPECT_TRUE(rejects([] { initializers::RandomUniform({.minval = 1, .maxval = 0}); }, {"maxval"}));
  EXPECT_TRUE(rejects([] { initializers::RandomNormal({.stddev = -1}); }, {"stddev", "-1"}));
}

TEST(Regularizers, GiveKnownPenalties) {
  const Array x({2}, {3, -4});
  EXPECT_FLOAT_EQ(L1(0.5).impl().call(x).item(), 3.5);
  EXPECT_FLOAT_EQ(Regularizer("l2").impl().call(x).item(), 0.25);
  EXPECT_FLOAT_EQ(L1L2({.l1 = 1, .l2 = 2}).impl().call(x).item(), 57);
  EXPECT_TRUE(rejects([] { L2(-1); }, {"l2", "-1"}));
  EXPECT_TRUE(rejects([] { L1(std::nan("")); }, {"l1", "nan"}));
}

TEST(Constraints, GiveKnownWeights) {
  const Array weight({2, 3}, {3, 0.3, 0, -4, -0.4, 0});  // The columns' norms are 5, 0.5 and 0.
  const std::vector<std::pair<Constraint, std::vector<float>>> cases = {
      {NonNeg(), {3, 0.3, 0, 0, 0, 0}},
      {MaxNorm(1), {0.6, 0.3, 0, -0.8, -0.4, 0}},
      {UnitNorm(), {0.6, 0.6, 0, -0.8, -0.8, 0}},
      {MinMaxNorm({.min_value = 1.5, .max_value = 3, .rate = 0.5}), {2.4, 0.6, 0, -3.2, -0.8, 0}},
      {MaxNorm(std::sqrt(25.25) / 2, {.axis = {0, 1}}), {1.5, 0.15, 0, -2, -0.2, 0}},
  };
  for (const auto& [constraint, expected] : cases) {
    EXPECT_LT(relative_error(constraint.impl().call(weight).to_array(), Array({2, 3}, expected)), 1e-6)
        << constraint.class_name();
  }
  EXPECT_TRUE(rejects([] { MinMaxNorm({.min_value = 2}); }, {"max_value", "2"}));
}

}  // namespace
}  // namespace kerata::test
