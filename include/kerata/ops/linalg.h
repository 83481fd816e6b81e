#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <variant>

#include "kerata/ops/axis_list.h"
#include "kerata/tensor.h"

/// Linear algebra on the last two axes; the others are a batch. Integers are taken as float32. What does not exist,
/// such as the inverse of a singular matrix, holds NaNs or infinities.
namespace kerata {

/// The lower triangular `l` for which `l * l^T` is the symmetric part of `x`, or with `upper` its transpose. It is NaN
/// unless that part is positive definite.
Tensor cholesky(const Tensor& x, bool upper = false);
/// The inverse of the matrix whose `cholesky` is `x`.
Tensor cholesky_inverse(const Tensor& x, bool upper = false);

struct LuFactors {
  Tensor lu;      ///< `u`, and below the diagonal `l`, whose own diagonal is ones.
  Tensor pivots;  ///< Row i was swapped with row `pivots[i]`, for each i in turn.
};

/// Gaussian elimination with partial pivoting.
LuFactors lu_factor(const Tensor& x);
Tensor inv(const Tensor& x);
/// The `x` for which `a * x` is `b`. `b` is a vector, or a batch of them, if it has one axis or one fewer than `a`.
Tensor solve(const Tensor& a, const Tensor& b);
/// The same for the upper or the lower triangle of `a`.
Tensor solve_triangular(const Tensor& a, const Tensor& b, bool lower = false);
/// A negative power is one of the inverse. Other powers of integers are integers.
Tensor matrix_power(const Tensor& x, std::int64_t n);

struct SignedLog {
  Tensor sign;
  Tensor logabsdet;
};

Tensor det(const Tensor& x);
/// The determinant's sign and the logarithm of its size, which does not overflow.
SignedLog slogdet(const Tensor& x);
/// The second of those.
Tensor logdet(const Tensor& x);

/// Whether the `q` of a tall matrix has as many columns as that matrix, or is square.
enum class QrMode { Reduced, Complete };

struct QrFactors {
  Tensor q;  ///< Its columns are orthonormal.
  Tensor r;  ///< Upper triangular.
};

/// By Householder's reflections, with the signs that LAPACK gives.
QrFactors qr(const Tensor& x, QrMode mode = QrMode::Reduced);

struct EigenPairs {
  Tensor eigenvalues;   ///< Ascending.
  Tensor eigenvectors;  ///< As columns. In each, the first element that is about as large as any is positive.
};

/// Of the symmetric part of `x`.
EigenPairs eigh(const Tensor& x);

/// `{u, s, vh}`, or `{s}` without `compute_uv`. `s` descends. `u` and `vh` are square with `full_matrices`, and
/// otherwise have a vector for each element of `s`. The shorter vector of each pair has the sign that `eigh` would
/// give.
Tensors svd(const Tensor& x, bool full_matrices = true, bool compute_uv = true);
/// How many singular values exceed `tol`. By default that is the largest, times float32's epsilon and the longer side.
Tensor matrix_rank(const Tensor& x, std::optional<double> tol = {});
/// The pseudo-inverse. Singular values up to `rcond` times the largest count as 0. By default `rcond` is ten times
/// float32's epsilon and the longer side.
Tensor pinv(const Tensor& x, std::optional<double> rcond = {});
/// The shortest `x` that brings `a * x` nearest to `b`, a vector or a matrix. It takes no batch. Singular values below
/// `rcond` times the largest count as 0. By default `rcond` is float32's epsilon times the longer side.
Tensor lstsq(const Tensor& a, const Tensor& b, std::optional<double> rcond = {});

enum class MatrixNorm { Frobenius, Nuclear };
/// Any number for vectors. For matrices a `MatrixNorm`, or 1, 2, infinity or the negative of one of those.
using NormOrder = std::variant<int, double, MatrixNorm>;

/// Of vectors along one axis, or of matrices along two. With no `ord`, the root of the sum of squares.
Tensor norm(const Tensor& x, const std::optional<NormOrder>& ord = {}, const AxisList& axis = {},
            bool keepdims = false);

struct ValuesAndTangents {
  Tensors values;
  Tensors tangents;
};

/// `fun(primals)`, and its derivative in the direction of `tangents`. It is found from the gradient's own gradient, so
/// `fun` cannot hold a `while_loop`. Keras's `has_aux` is a further result whose tangent is ignored.
ValuesAndTangents jvp(const std::function<Tensors(const Tensors&)>& fun, const Tensors& primals,
                      const Tensors& tangents);

}  // namespace kerata
