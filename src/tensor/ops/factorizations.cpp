#include "tensor/ops/factorizations.h"

#include <limits>

#include "tensor/composite.h"
#include "tensor/lowering.h"
#include "tensor/ops/gathers.h"

namespace kerata::tensor::matrices {
namespace {

// x * u^-T, for the upper triangle of `u`.
Tensor over_transposed(const Tensor& x, const Tensor& u) { return transposed(solve_upper(u, transposed(x))); }

// x / y, but 0 for 0 / 0: values that coincide must not spoil a gradient that does not depend on their vectors.
Tensor over_gaps(const Tensor& x, const Tensor& y) {
  return x / where((x == 0) & (y == 0), std::numeric_limits<double>::infinity(), y);
}

// Twice the antisymmetric part of a^T * b.
Tensor twist(const Tensor& a, const Tensor& b) {
  const Tensor product = matmul(transposed(a), b);
  return product - transposed(product);
}

Tensors cholesky_gradient(const Tensors&, const Tensors& results, const Tensors& gradients) {
  const Tensor upper = transposed(results[0]), product = tril(matmul(upper, gradients[0]));
  const Tensor halved = where(is_on_diagonal(product), product / 2, product);
  const Tensor both = over_transposed(solve_upper(upper, halved), upper);
  return {tril(both) + tril(transposed(both), -1)};
}

Tensor solve_lower_with(const OwnGradient& gradient, const Tensor& a, const Tensor& b) {
  const Shape batch = broadcast_shapes(batch_of(a), batch_of(b));
  const auto plain = [](const Tensors& operands) { return Tensors{plain_solve_lower(operands[0], operands[1])}; };
  return composite({"solve_lower"}, {with_batch(a, batch), with_batch(b, batch)}, plain, gradient)[0];
}

Tensor solve_upper_with(const OwnGradient& gradient, const Tensor& a, const Tensor& b) {
  return flip(solve_lower_with(gradient, flip(a, {-2, -1}), flip(b, -2)), -2);
}

// A gradient is traced with its composite, so this one cannot use itself. Higher ones go through the plain form.
Tensors solve_lower_gradient(const Tensors& operands, const Tensors& results, const Tensors& gradients) {
  const Tensor of_b = solve_upper_with(nullptr, transposed(operands[0]), gradients[0]);
  return {-tril(matmul(of_b, transposed(results[0]))), of_b};
}

// The factors are a square corner, and a block below it or beside it. At least one of the two is empty.
Tensors lu_gradient(const Tensors&, const Tensors& results, const Tensors& gradients) {
  const std::int64_t m = results[0].shape()[-2], n = results[0].shape()[-1], k = std::min(m, n);
  const auto corner = [&](const Tensor& x) { return slice(slice(x, -2, 0, k), -1, 0, k); };
  const auto below = [&](const Tensor& x) { return slice(slice(x, -2, k, m), -1, 0, k); };
  const auto beside = [&](const Tensor& x) { return slice(slice(x, -2, 0, k), -1, k, n); };
  const Tensor u = triu(corner(results[0])), lt = transposed(with_unit_diagonal(tril(corner(results[0]))));

  const Tensor of_below = over_transposed(below(gradients[0]), u), of_beside = solve_upper(lt, beside(gradients[0]));
  const Tensor of_l = tril(corner(gradients[0]) - matmul(of_beside, transposed(beside(results[0]))), -1);
  const Tensor of_u = triu(corner(gradients[0]) - matmul(transposed(below(results[0])), of_below));
  const Tensor of_corner =
      over_transposed(solve_upper(lt, tril(matmul(lt, of_l), -1) + triu(matmul(of_u, transposed(u)))), u);
  const Tensor permuted = m > n ? concatenate({of_corner, of_below}, -2) : concatenate({of_corner, of_beside}, -1);
  return {m == 0 ? permuted : take_along_clamped(permuted, argsort(results[2], -2), -2)};
}

// The further columns of a complete q are a function of the first ones. This passes their gradient on to those.
Tensor through_complement(const Tensor& thin, const Tensor& complement, const Tensor& gradient) {
  const std::int64_t m = thin.shape()[-2], n = thin.shape()[-1];
  const Tensor zt = solve(transposed(slice(thin, -2, 0, n) - eye(n)), transposed(slice(thin, -2, n, m)));
  const Tensor w = matmul(transposed(gradient), thin + matmul(complement, transposed(zt)));
  return matmul(gradient, transposed(zt)) + concatenate({matmul(zt, w), -w}, -2);
}

Tensors qr_gradient(const Tensors& operands, const Tensors& results, const Tensors& gradients) {
  const std::int64_t n = operands[0].shape()[-1], kept = results[0].shape()[-1], k = std::min(kept, n);
  const auto left = [&](const Tensor& x) { return slice(x, -1, 0, k); };
  const auto right = [&](const Tensor& x) { return slice(x, -1, k, x.shape()[-1]); };
  const Tensor q = left(results[0]), r = left(slice(results[1], -2, 0, k)), of_r = slice(gradients[1], -2, 0, k);
  Tensor of_q = left(gradients[0]) + matmul(right(operands[0]), transposed(right(of_r)));
  if (kept > k) of_q = of_q + through_complement(q, right(results[0]), right(gradients[0]));
  const Tensor lower = tril(matmul(r, transposed(left(of_r))) - matmul(transposed(of_q), q));
  const Tensor of_left = over_transposed(of_q + matmul(q, lower + transposed(tril(lower, -1))), r);
  return {concatenate({of_left, matmul(q, right(of_r))}, -1)};
}

Tensors eigh_gradient(const Tensors&, const Tensors& results, const Tensors& gradients) {
  const Tensor &values = results[0], &v = results[1];
  const Tensor turns = over_gaps(twist(v, gradients[1]), 2 * (values - transposed(values)));
  return {matmul(matmul(v, where(is_on_diagonal(v), gradients[0], turns)), transposed(v))};
}

Tensors svd_gradient(const Tensors&, const Tensors& results, const Tensors& gradients) {
  const Tensor &u = results[0], &s = results[1], &v = results[2], st = transposed(s);
  const Tensor turns = over_gaps(twist(u, gradients[0]) * s + st * twist(v, gradients[2]), (s - st) * (s + st));
  Tensor of_scaled_u = matmul(u, where(is_on_diagonal(v), gradients[1], turns));
  if (u.shape() != v.shape()) {
    of_scaled_u = of_scaled_u + over_gaps(gradients[0] - matmul(u, matmul(transposed(u), gradients[0])), s);
  }
  return {matmul(of_scaled_u, transposed(v))};
}

// 1 or -1 for each column, by its first large element. The largest one would leave ties to rounding.
Tensor leading_signs(const Tensor& vectors) {
  const Tensor is_large = abs(vectors) >= 0.93 * max(abs(vectors), -2, true, 0);
  const Tensor is_first = is_large & (cumsum(is_large, -2) == 1);
  return where(any(is_first & (vectors < 0), -2, true), -1.0, 1.0);
}

}  // namespace

Tensor cholesky_factor(const Tensor& x) {
  return composite(
      {"cholesky"}, {x}, [](const Tensors& a) { return Tensors{plain_cholesky(a[0])}; }, cholesky_gradient)[0];
}

Tensor solve_lower(const Tensor& a, const Tensor& b) { return solve_lower_with(solve_lower_gradient, a, b); }
Tensor solve_upper(const Tensor& a, const Tensor& b) { return solve_upper_with(solve_lower_gradient, a, b); }

Tensors lu_factors(const Tensor& x) {
  return composite({"lu"}, {x}, [](const Tensors& a) { return plain_lu(a[0]); }, lu_gradient);
}

Tensors qr_factors(const Tensor& x, bool complete) {
  return composite({"qr", {complete}}, {x}, [=](const Tensors& a) { return plain_qr(a[0], complete); }, qr_gradient);
}

Tensors eigen_pairs(const Tensor& x) {
  const Tensors pairs = composite({"eigh"}, {x}, [](const Tensors& a) { return plain_eigh(a[0]); }, eigh_gradient);
  return {pairs[0], pairs[1] * leading_signs(pairs[1])};
}

Tensors singular_triples(const Tensor& x) {
  const Tensors triples = composite({"svd"}, {x}, [](const Tensors& a) { return plain_svd(a[0]); }, svd_gradient);
  const Tensor signs = leading_signs(triples[2]);
  return {triples[0] * signs, triples[1], triples[2] * signs};
}

}  // namespace kerata::tensor::matrices
