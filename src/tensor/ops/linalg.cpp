#include "kerata/ops/linalg.h"

#include <limits>

#include "core/format.h"
#include "tensor/composite.h"
#include "tensor/lowering.h"
#include "tensor/operation.h"
#include "tensor/ops/factorizations.h"
#include "tensor/ops/gathers.h"

namespace kerata {

constexpr auto keras_names(QrMode) { return std::array{"reduced", "complete"}; }

namespace tensor::matrices {
namespace {

constexpr double kFloatEpsilon = std::numeric_limits<float>::epsilon();

Tensor as_matrices(std::string_view op, const Tensor& x) {
  if (x.rank() < 2) reject("{} takes a matrix or a batch of them, but the shape is {}", op, x.shape());
  return cast(x, DType::Float32);
}

Tensor as_squares(std::string_view op, const Tensor& x) {
  if (x.rank() < 2 || x.shape()[-1] != x.shape()[-2]) {
    reject("{} takes a square matrix or a batch of them, but the shape is {}", op, x.shape());
  }
  return cast(x, DType::Float32);
}

// In the type of a result that comes from `x`.
Tensor rounded_for(const Tensor& x, const Tensor& result) { return cast(result, float_dtype(x.dtype())); }
Tensor symmetric_part(const Tensor& x) { return x / 2 + transposed(x) / 2; }
bool is_wide(const Tensor& x) { return x.shape()[-2] < x.shape()[-1]; }
Tensor upright(const Tensor& x) { return is_wide(x) ? transposed(x) : x; }
double longer_side(const Tensor& x) { return static_cast<double>(std::max(x.shape()[-2], x.shape()[-1])); }

Tensor solve_factored(const Tensor& lu, const Tensor& permutation, const Tensor& b) {
  const Shape batch = broadcast_shapes(batch_of(lu), batch_of(b));
  if (lu.shape()[-1] == 0) return with_batch(b, batch);
  const Tensor permuted = take_along_clamped(with_batch(b, batch), with_batch(permutation, batch), -2);
  return solve_upper(lu, solve_lower(with_unit_diagonal(lu), permuted));
}

// Gives `solve` float32 matrices, whether `b` holds vectors or matrices.
Tensor solve_system(std::string_view op, const Tensor& a, const Tensor& b, bool are_vectors,
                    const std::function<Tensor(const Tensor&, const Tensor&)>& solve) {
  const Tensor squares = as_squares(op, a);
  if (b.rank() == 0 || b.shape()[are_vectors ? -1 : -2] != a.shape()[-1]) {
    reject("{} needs a row of b for each row of a, but their shapes are {} and {}", op, a.shape(), b.shape());
  }
  const Tensor x = solve(squares, cast(are_vectors ? expand_dims(b, -1) : b, DType::Float32));
  return cast(are_vectors ? squeeze(x, -1) : x, float_dtype(result_type(a, b)));
}

SignedLog signed_log(const Tensor& lu, const Tensor& pivots) {
  const Tensor diagonal = diagonal_of(lu), is_singular = any(diagonal == 0, {-2, -1});
  const Tensor flips = sum(pivots != row_numbers(pivots), {-2, -1}) + sum(diagonal < 0, {-2, -1});
  return {where(is_singular, 0.0, 1 - 2 * cast(flips % 2, DType::Float32)), sum(log(abs(diagonal)), {-2, -1})};
}

Tensor determinant(const Tensor& lu, const Tensor& pivots) {
  const auto [sign, logarithm] = signed_log(lu, pivots);
  return sign * exp(logarithm);
}

// The cofactors exist for a singular matrix too. With its zero pivots nudged, they are still the determinant times the
// inverse, unless so many are zero that this overflows. Then they are all 0.
Tensors determinant_gradient(const Tensors& operands, const Tensors&, const Tensors& gradients) {
  const Tensors factors = lu_factors(operands[0]);
  const Tensor is_zero = is_on_diagonal(factors[0]) & (factors[0] == 0);
  const Tensor nudge = stop_gradient(max(abs(operands[0]), {-2, -1}, true, 1e-20)) * 0x1p-30;
  const Tensor lu = factors[0] + where(is_zero, nudge, 0);
  const Tensor cofactors = expand_dims(determinant(lu, factors[1]), {-2, -1}) *
                           transposed(solve_factored(lu, factors[2], eye(lu.shape()[-1])));
  const Tensor vanishes = (sum(is_zero, {-2, -1}, true) > 1) & !isfinite(cofactors);
  return {expand_dims(gradients[0], {-2, -1}) * where(vanishes, 0, cofactors)};
}

// Of a matrix that is not wide. It holds while the rank stays the same, even where singular values coincide.
Tensors pseudo_inverse_gradient(const Tensors& operands, const Tensors& results, const Tensors& gradients) {
  const Tensor &a = operands[0], &p = results[0], pt = transposed(p), gt = transposed(gradients[0]);
  const Tensor left = matmul(gt, matmul(p, pt)), right = matmul(pt, matmul(p, gt));
  return {left - matmul(a, matmul(p, left)) + right - matmul(right, matmul(p, a)) -
          matmul(pt, matmul(gradients[0], pt))};
}

}  // namespace
}  // namespace tensor::matrices

Tensor cholesky(const Tensor& x, bool upper) {
  KERATA_OPERATION("linalg.Cholesky", cholesky, x, upper);
  using namespace tensor::matrices;
  const Tensor l = cholesky_factor(symmetric_part(as_squares("cholesky", x)));
  return rounded_for(x, upper ? transposed(l) : l);
}

Tensor cholesky_inverse(const Tensor& x, bool upper) {
  KERATA_OPERATION("linalg.CholeskyInverse", cholesky_inverse, x, upper);
  using namespace tensor::matrices;
  const Tensor factor = as_squares("cholesky_inverse", x);
  const Tensor inverse = solve_lower(upper ? transposed(factor) : factor, eye(x.shape()[-1]));
  return rounded_for(x, matmul(transposed(inverse), inverse));
}

LuFactors lu_factor(const Tensor& x) {
  KERATA_OPERATION("linalg.LuFactor", lu_factor, x);
  using namespace tensor::matrices;
  const Tensors factors = lu_factors(as_matrices("lu_factor", x));
  return {rounded_for(x, factors[0]), squeeze(factors[1], -1)};
}

Tensor inv(const Tensor& x) {
  KERATA_OPERATION("linalg.Inv", inv, x);
  using namespace tensor::matrices;
  const Tensors factors = lu_factors(as_squares("inv", x));
  return rounded_for(x, solve_factored(factors[0], factors[2], eye(x.shape()[-1])));
}

Tensor solve(const Tensor& a, const Tensor& b) {
  KERATA_OPERATION("linalg.Solve", solve, a, b);
  using namespace tensor::matrices;
  return solve_system("solve", a, b, b.rank() == 1 || b.rank() == a.rank() - 1, [](const Tensor& x, const Tensor& y) {
    const Tensors factors = lu_factors(x);
    return solve_factored(factors[0], factors[2], y);
  });
}

Tensor solve_triangular(const Tensor& a, const Tensor& b, bool lower) {
  KERATA_OPERATION("linalg.SolveTriangular", solve_triangular, a, b, lower);
  using namespace tensor::matrices;
  const bool are_vectors =
      b.rank() == 1 || (b.rank() > 1 && b.rank() == a.rank() - 1 && b.shape()[-1] == a.shape()[-1]);
  return solve_system("solve_triangular", a, b, are_vectors, lower ? solve_lower : solve_upper);
}

Tensor matrix_power(const Tensor& x, std::int64_t n) {
  KERATA_OPERATION("linalg.MatrixPower", matrix_power, x, n);
  using namespace tensor::matrices;
  const Tensor squares = as_squares("matrix_power", x);
  if (n == 0) return cast(identities(squares, x.shape()[-1], x.shape()[-1]), x.dtype());
  Tensor result;
  for (Tensor factor = n < 0 ? inv(x) : x; n != 0; n /= 2) {
    if (n % 2 != 0) result = result.defined() ? cast(matmul(result, factor), factor.dtype()) : factor;
    if (n / 2 != 0) factor = cast(matmul(factor, factor), factor.dtype());
  }
  return result;
}

Tensor det(const Tensor& x) {
  KERATA_OPERATION("linalg.Det", det, x);
  using namespace tensor::matrices;
  const auto plain = [](const Tensors& a) {
    const Tensors factors = lu_factors(a[0]);
    return Tensors{determinant(factors[0], factors[1])};
  };
  return rounded_for(x, tensor::composite({"det"}, {as_squares("det", x)}, plain, determinant_gradient)[0]);
}

SignedLog slogdet(const Tensor& x) {
  KERATA_OPERATION("numpy.Slogdet", slogdet, x);
  using namespace tensor::matrices;
  const Tensors factors = lu_factors(as_squares("slogdet", x));
  const auto [sign, logarithm] = signed_log(factors[0], factors[1]);
  return {rounded_for(x, sign), rounded_for(x, logarithm)};
}

Tensor logdet(const Tensor& x) {
  KERATA_OPERATION("math.Logdet", logdet, x);
  return slogdet(x).logabsdet;
}

QrFactors qr(const Tensor& x, QrMode mode) {
  KERATA_OPERATION("linalg.Qr", qr, x, mode);
  using namespace tensor::matrices;
  const Tensors factors = qr_factors(as_matrices("qr", x), mode == QrMode::Complete);
  return {rounded_for(x, factors[0]), rounded_for(x, factors[1])};
}

EigenPairs eigh(const Tensor& x) {
  KERATA_OPERATION("linalg.Eigh", eigh, x);
  using namespace tensor::matrices;
  const Tensors pairs = eigen_pairs(symmetric_part(as_squares("eigh", x)));
  return {rounded_for(x, squeeze(pairs[0], -2)), rounded_for(x, pairs[1])};
}

Tensors svd(const Tensor& x, bool full_matrices, bool compute_uv) {
  KERATA_OPERATION("linalg.SVD", svd, x, full_matrices, compute_uv);
  using namespace tensor::matrices;
  const Tensors triples = singular_triples(upright(as_matrices("svd", x)));
  const Tensor s = rounded_for(x, squeeze(triples[1], -2));
  if (!compute_uv) return {s};
  Tensor u = triples[0], v = triples[2];
  if (const std::int64_t m = u.shape()[-2], n = u.shape()[-1]; full_matrices && m > n) {
    u = concatenate({u, slice(qr_factors(u, true)[0], -1, n, m)}, -1);
  }
  if (is_wide(x)) std::swap(u, v);
  return {rounded_for(x, u), s, rounded_for(x, transposed(v))};
}

Tensor matrix_rank(const Tensor& x, std::optional<double> tol) {
  KERATA_OPERATION("linalg.MatrixRank", matrix_rank, x, tol);
  using namespace tensor::matrices;
  const Tensor s = singular_triples(upright(as_matrices("matrix_rank", x)))[1];
  return sum(s > (tol ? Tensor(*tol) : max(s, -1, true, 0) * (kFloatEpsilon * longer_side(x))), {-2, -1});
}

Tensor pinv(const Tensor& x, std::optional<double> rcond) {
  KERATA_OPERATION("linalg.Pinv", pinv, x, rcond);
  using namespace tensor::matrices;
  const Tensor tall = upright(as_matrices("pinv", x));
  const auto plain = [share = rcond.value_or(10 * kFloatEpsilon * longer_side(x))](const Tensors& a) {
    const Tensors triples = singular_triples(a[0]);
    const Tensor& s = triples[1];
    return Tensors{matmul(triples[2] * where(s > share * max(s, -1, true, 0), 1 / s, 0), transposed(triples[0]))};
  };
  const Tensor inverse = tensor::composite({"pinv"}, {tall}, plain, pseudo_inverse_gradient)[0];
  return rounded_for(x, is_wide(x) ? transposed(inverse) : inverse);
}

Tensor lstsq(const Tensor& a, const Tensor& b, std::optional<double> rcond) {
  KERATA_OPERATION("linalg.Lstsq", lstsq, a, b, rcond);
  using namespace tensor::matrices;
  if (a.rank() != 2 || b.rank() < 1 || b.rank() > 2 || a.shape()[0] != b.shape()[0]) {
    reject("lstsq takes a matrix, and a vector or a matrix of as many rows, but the shapes are {} and {}", a.shape(),
           b.shape());
  }
  const double share = !rcond ? kFloatEpsilon * longer_side(a) : *rcond < 0 ? kFloatEpsilon : *rcond;
  return tensor::in_float32(a, b, [&](const Tensor& x, const Tensor& y) {
    const Tensors usv = svd(x, false);
    const Tensor s = expand_dims(usv[1], -1), counts = (s > 0) & (s >= share * max(s, {}, false, 0));
    const Tensor projected = matmul(transposed(usv[0]), y.rank() == 1 ? expand_dims(y, -1) : y);
    const Tensor solution = matmul(transposed(usv[2]), where(counts, projected / where(counts, s, 1), 0));
    return y.rank() == 1 ? squeeze(solution, -1) : solution;
  });
}

}  // namespace kerata
