#pragma once

#include "kerata/ops.h"

// What linear algebra is built on. All of it takes and gives float32 or int32 matrices, under any batch axes.
namespace kerata::tensor::matrices {

inline Tensor transposed(const Tensor& x) { return swapaxes(x, -1, -2); }
inline Shape batch_of(const Tensor& x) { return x.shape().slice(0, x.rank() - 2); }
inline Tensor with_batch(const Tensor& x, const Shape& batch) {
  return broadcast_to(x, batch + x.shape().slice(x.rank() - 2));
}
inline Tensor row_numbers(const Tensor& x) { return iota({x.shape()[-2], 1}, 0); }
inline Tensor column_numbers(const Tensor& x) { return iota({1, x.shape()[-1]}, 1); }
inline Tensor is_on_diagonal(const Tensor& x) { return row_numbers(x) == column_numbers(x); }
// As a row.
inline Tensor diagonal_of(const Tensor& x) { return sum(where(is_on_diagonal(x), x, 0), -2, true); }
inline Tensor with_unit_diagonal(const Tensor& x) { return where(is_on_diagonal(x), 1, x); }
// An identity matrix for each matrix of `like`.
inline Tensor identities(const Tensor& like, std::int64_t rows, std::int64_t columns) {
  return broadcast_to(eye(rows, columns), batch_of(like) + Shape{rows, columns});
}

// Composites with gradients of their own, for which the CPU has kernels.

// Reads the lower triangle. NaN there if it is not positive definite.
Tensor cholesky_factor(const Tensor& x);
// Reads one triangle of `a`. The batch axes are broadcast.
Tensor solve_lower(const Tensor& a, const Tensor& b);
Tensor solve_upper(const Tensor& a, const Tensor& b);
// Both factors in one, the pivots as a column, and as a column the rows of `x` that their product holds.
Tensors lu_factors(const Tensor& x);
// q and r.
Tensors qr_factors(const Tensor& x, bool complete);
// Of a symmetric matrix: the ascending values as a row, and the vectors. All is NaN unless `x` is finite.
Tensors eigen_pairs(const Tensor& x);
// Of a matrix that is not wide: the thin u, the descending values as a row, and v. All is NaN unless `x` is finite.
Tensors singular_triples(const Tensor& x);

// Their plain forms, for other devices. Those of the last two leave the signs of the vectors open.
Tensor plain_cholesky(const Tensor& x);
Tensor plain_solve_lower(const Tensor& a, const Tensor& b);
Tensors plain_lu(const Tensor& x);
Tensors plain_qr(const Tensor& x, bool complete);
Tensors plain_eigh(const Tensor& x);
Tensors plain_svd(const Tensor& x);

}  // namespace kerata::tensor::matrices
