// What the comparison with Keras cannot show: larger and degenerate matrices, and that all devices pick the same signs.

#include <limits>

#include "kerata/function.h"
#include "kerata/ops.h"
#include "kerata/profile.h"
#include "support/testing.h"
#include "tensor/composite.h"

namespace kerata {
namespace {

class Linalg : public ::testing::TestWithParam<std::string> {
 protected:
  static Tensor t(const Tensor& x) { return swapaxes(x, -1, -2); }
  static double distance(const Tensor& a, const Tensor& b) { return max(abs(a - b)).item(); }

  // Full rank, rank 2, zeros, and equal singular values.
  static Tensor hard_matrices(std::int64_t m, std::int64_t n) {
    const Tensor low = matmul(test::random_array({m, 2}, 1), test::random_array({2, n}, 2));
    return stack({test::random_array({m, n}, 3), low, zeros({m, n}), eye(m, n)});
  }

  DeviceScope scope = device(GetParam());
};

TEST_P(Linalg, FactorsRebuildDegenerateMatricesOfAnyScale) {
  const auto errors = function([](const Tensor& x, const Tensor& scale) {
    const Tensor symmetric = matmul(t(x), x) / 16 - 0.5 * eye(x.shape()[-1]);
    const Tensors usv = svd(x * scale);
    const auto [q, r] = qr(x * scale);
    const auto [values, vectors] = eigh(symmetric * scale);
    const Tensor thin = slice(usv[0], -1, 0, x.shape()[-1]);
    Tensors found{matmul(thin * expand_dims(usv[1] / scale, -2), usv[2]) - x, matmul(q, r / scale) - x,
                  matmul(vectors * expand_dims(values / scale, -2), t(vectors)) - symmetric};
    for (const Tensor& basis : {usv[0], usv[2], q, vectors})
      found.push_back(matmul(t(basis), basis) - eye(basis.shape()[-1]));
    for (Tensor& error : found) error = max(abs(error));
    return stack(found);
  });
  for (const double scale : {1.0, 1e-25, 1e25}) {
    const Array found = errors(hard_matrices(37, 24), full({}, scale)).to_array();
    for (const float error : found.values()) EXPECT_LT(error, 2e-5) << scale << ": " << ::testing::PrintToString(found);
  }
}

TEST_P(Linalg, PicksTheSignsThatTheCpuDoes) {
  const auto vectors = [] {
    const Tensor x = test::random_array({3, 5}, 4);
    const Tensors usv = svd(x);
    // Elements of this one's vectors tie in size.
    const Tensor chain = 2 * eye(4) - eye(4, 4, 1) - eye(4, 4, -1);
    return Arrays{usv[0].to_array(), usv[2].to_array(), eigh(chain).eigenvectors.to_array()};
  };
  const Arrays found = vectors();
  EXPECT_GT(min(slice(found[2], 0, 1, 2) * Array({4}, std::vector<float>{1, 1, -1, 1})).item(), 0);
  const DeviceScope cpu = device("cpu");
  EXPECT_LT(test::relative_error(found, vectors()), 1e-5);
}

TEST_P(Linalg, WhatDoesNotExistIsNotFiniteAndSparesTheRestOfTheBatch) {
  const Tensor good = 2 * eye(3), nan = good + std::numeric_limits<float>::quiet_NaN();
  const Tensor infinite = where(good > 0, std::numeric_limits<float>::infinity(), good);
  const auto finite = function([](const Tensor& bad, const Tensor& singular) {
    Tensors found{svd(bad)[0], eigh(bad).eigenvectors, pinv(bad), inv(singular), cholesky(singular), qr(singular).q};
    for (Tensor& result : found) result = all(isfinite(result), {1, 2});
    return cast(stack(found), DType::Int32);
  });
  EXPECT_EQ(finite(stack({nan, good, infinite}), stack({nan, good, ones({3, 3})})).to_array(),
            Array({6, 3}, std::vector<std::int32_t>{0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 1}));
}

TEST_P(Linalg, TakesEmptyMatricesAndBatches) {
  for (const Shape& shape : {Shape{0, 2, 2}, Shape{2, 0, 0}}) {
    const Tensors results = function([](const Tensor& x) {
      return Tensors{inv(x), cholesky(x), pinv(x), qr(x).q, eigh(x).eigenvectors, svd(x)[2], det(x)};
    })(zeros(shape));
    for (std::size_t i = 0; i + 1 < results.size(); ++i) EXPECT_EQ(results[i].to_array().shape(), shape) << i;
    EXPECT_EQ(results.back().to_array(), Array::full({shape[0]}, 1));
  }
  EXPECT_EQ(distance(svd(zeros({3, 0}))[0], eye(3)), 0);
}

INSTANTIATE_TEST_SUITE_P(Devices, Linalg, ::testing::Values("cpu", "xla-cpu"),
                         [](const auto& info) { return info.param == "cpu" ? "cpu" : "xla_cpu"; });

TEST(LinalgGradient, OfValuesExistsWhereTheyCoincide) {
  const auto trace_of = [](const Tensor& x) { return sum(eigh(x).eigenvalues) + norm(x, MatrixNorm::Nuclear); };
  EXPECT_LT(max(abs(grad(trace_of)(eye(3)) - 2 * eye(3))).item(), 1e-6);
}

TEST(LinalgGradient, HasAGradientOfItsOwn) {
  // The second derivative of log(det(x)) along v is -trace((x^-1 v)^2).
  const Tensor x = test::random_array({4, 4}, 1) + 3 * eye(4), v = test::random_array({4, 4}, 2);
  const auto slope = [&](const Tensor& y) { return sum(grad([](const Tensor& z) { return logdet(z); })(y) * v); };
  EXPECT_NEAR(sum(grad(slope)(x) * v).item(), -trace(matrix_power(solve(x, v), 2)).item(), 1e-5);
}

TEST(LinalgKernel, RunsOnlyOnTheTypesThatItExpects) {
  const auto runs_kernel = [](const Tensor& x, const tensor::PlainForm& plain) {
    const KernelProfile profile;
    tensor::composite({"cholesky"}, {x}, plain)[0].to_array();
    return std::ranges::any_of(profile.kernels(), [](const KernelTime& k) { return k.name.starts_with("cholesky"); });
  };
  const auto negated = [](const Tensors& x) { return Tensors{-x[0]}; };
  EXPECT_TRUE(runs_kernel(test::random_array({2, 3, 3}, 1), negated));
  EXPECT_FALSE(runs_kernel(test::random_array({2, 3}, 1), negated));
  EXPECT_FALSE(runs_kernel(test::random_array({3}, 1), negated));
  EXPECT_FALSE(runs_kernel(test::random_labels({3, 3}, 1, 5), negated));
  EXPECT_FALSE(runs_kernel(test::random_array({3, 3}, 1), [](const Tensors& x) { return Tensors{sum(x[0])}; }));
}

}  // namespace
}  // namespace kerata
