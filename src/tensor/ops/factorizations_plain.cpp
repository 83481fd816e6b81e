// Each loop takes one column, or one set of pairs of columns, at a time. Its arrays keep their shapes, and masks pick
// what is left to do. There is no matmul, which a device may compute in less precision.

#include <limits>

#include "tensor/ops/factorizations.h"
#include "tensor/ops/gathers.h"

namespace kerata::tensor::matrices {
namespace {

constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();

Tensor row_at(const Tensor& x, const Tensor& i) { return take_clamped(x, reshape(i, {1}), -2); }
Tensor column_at(const Tensor& x, const Tensor& j) { return take_clamped(x, reshape(j, {1}), -1); }

Tensors for_each_below(std::int64_t count, const Tensors& initial,
                       const std::function<Tensors(const Tensor& j, const Tensors&)>& body) {
  return count == 0 ? initial : fori_loop(0, count, body, initial);
}

// What to divide by, so that squares neither overflow nor vanish.
Tensor scale_of(const Tensor& x, const AxisList& axes) {
  const Tensor largest = max(abs(x), axes, true, 0);
  return where(largest == 0, 1, clip(largest, 0, 0x1p126));
}

Tensors unless_not_finite(const Tensor& x, Tensors results) {
  const Tensor is_finite = all(isfinite(x), {-2, -1}, true);
  for (Tensor& result : results) result = where(is_finite, result, kNotANumber);
  return results;
}

// Jacobi's method. Rotates pairs of columns until all are orthogonal or, with `rows_too`, until a symmetric `x` is
// diagonal. Gives that matrix and the product of the rotations. No element of `x` is above about 1.
Tensors rotated_apart(const Tensor& x, bool rows_too) {
  constexpr int kMostSweeps = 40;  // About ten are needed.
  constexpr double kTolerance = 2 * std::numeric_limits<float>::epsilon();
  const double negligible = rows_too ? 1e-10 : 1e-24;
  const std::int64_t n = x.shape()[-1];
  const Tensor own = arange(n);

  // A round pairs the columns whose numbers add up to its own, modulo n.
  const auto rotate_pairs = [&](const Tensor& round, const Tensors& carried) {
    const Tensor partner = (round - own) % n;
    const auto of_partner = [&](const Tensor& y) { return take_clamped(y, partner, -1); };
    const Tensor& a = carried[0];
    const auto product_with = [&](const Tensor& y) { return rows_too ? diagonal_of(y) : sum(a * y, -2, true); };
    const Tensor mine = product_with(a), theirs = of_partner(mine), shared = product_with(of_partner(a));
    const Tensor rotates =
        (own < partner) & (abs(shared) > kTolerance * sqrt(abs(mine)) * sqrt(abs(theirs)) + negligible);
    const Tensor ratio = (theirs - mine) / (2 * shared);
    const Tensor of_first = where(rotates, where(ratio < 0, -1, 1) / (abs(ratio) + hypot(ratio, 1)), 0);
    const Tensor tangent = of_first - of_partner(of_first), secant = sqrt(1 + square(tangent));
    // As a correction, which keeps lengths better than a product with the cosine does.
    const auto rotate = [&](const Tensor& y) {
      return y - tangent / secant * (of_partner(y) + tangent / (1 + secant) * y);
    };
    return Tensors{rows_too ? rotate(transposed(rotate(a))) : rotate(a), rotate(carried[1]), carried[2] | any(rotates)};
  };
  const auto sweep = [&](const Tensors& carried) {
    return for_each_below(n, {carried[0], carried[1], zeros({}, DType::Bool)}, rotate_pairs);
  };
  return while_loop([](const Tensors& carried) { return carried[2]; }, sweep,
                    {x, identities(x, n, n), ones({}, DType::Bool)}, kMostSweeps);
}

}  // namespace

Tensor plain_cholesky(const Tensor& x) {
  const Tensor columns = column_numbers(x);
  const Tensor l = for_each_below(x.shape()[-1], {x}, [&](const Tensor& j, const Tensors& a) {
    const Tensor column = column_at(a[0], j), factor = column / sqrt(row_at(column, j));
    return Tensors{where(columns == j, factor, where(columns > j, a[0] - factor * transposed(factor), a[0]))};
  })[0];
  return tril(where(all(diagonal_of(l) > 0, -1, true), l, kNotANumber));
}

Tensor plain_solve_lower(const Tensor& a, const Tensor& b) {
  const Tensor rows = row_numbers(a);
  return for_each_below(a.shape()[-1], {b}, [&](const Tensor& j, const Tensors& x) {
    const Tensor column = column_at(a, j), solved = row_at(x[0], j) / row_at(column, j);
    return Tensors{where(rows == j, solved, where(rows > j, x[0] - column * solved, x[0]))};
  })[0];
}

Tensors plain_lu(const Tensor& x) {
  const std::int64_t steps = std::min(x.shape()[-2], x.shape()[-1]);
  const Tensor rows = row_numbers(x), columns = column_numbers(x);
  const Tensors initial{x, zeros(batch_of(x) + Shape{steps, 1}, DType::Int32),
                        broadcast_to(rows, x.shape().with(-1, 1))};
  return for_each_below(steps, initial, [&](const Tensor& j, const Tensors& carried) {
    const Tensor pivot = argmax(where(rows >= j, abs(column_at(carried[0], j)), -1), -2, true);
    const Tensor swapped = where(rows == j, pivot, where(rows == pivot, j, rows));
    const Tensor a = take_along_clamped(carried[0], swapped, -2);
    const Tensor column = column_at(a, j), corner = row_at(column, j), factor = column / where(corner == 0, 1, corner);
    return Tensors{where((rows > j) & (columns >= j), where(columns == j, factor, a - factor * row_at(a, j)), a),
                   where(row_numbers(carried[1]) == j, pivot, carried[1]), take_along_clamped(carried[2], swapped, -2)};
  });
}

Tensors plain_qr(const Tensor& x, bool complete) {
  const std::int64_t m = x.shape()[-2], steps = std::min(m, x.shape()[-1]), kept = complete ? m : steps;
  const Tensor rows = row_numbers(x), identity = identities(x, m, kept);
  if (steps == 0) return {identity, slice(x, -2, 0, kept)};
  const auto reflect = [](const Tensor& a, const Tensors& by) {
    return a - by[0] * (by[1] * sum(by[0] * a, -2, true));
  };

  const auto clear_column = [&](const Tensors& a, const Tensors& j) -> ScanResult {
    const Tensor unscaled = where(rows >= j[0], column_at(a[0], j[0]), 0), column = unscaled / scale_of(unscaled, -2);
    const Tensor head = row_at(column, j[0]), tail = where(rows > j[0], column, 0), rest = sum(square(tail), -2, true);
    const Tensor target = where(head < 0, 1, -1) * sqrt(square(head) + rest);
    const Tensors reflection{where(rows == j[0], 1, divide_no_nan(tail, head - target)),
                             where(rest == 0, 0, (target - head) / target)};
    return {{where(column_numbers(x) >= j[0], reflect(a[0], reflection), a[0])}, reflection};
  };
  const ScanResult reduced = scan(clear_column, {x}, {arange(steps)});
  const ScanResult q = scan([&](const Tensors& a, const Tensors& by) { return ScanResult{{reflect(a[0], by)}}; },
                            {identity}, reduced.outputs, true);
  return {q.carries[0], triu(slice(reduced.carries[0], -2, 0, kept))};
}

Tensors plain_eigh(const Tensor& x) {
  if (x.shape()[-1] == 0) return {diagonal_of(x), x};
  const Tensor scale = scale_of(x, {-2, -1});
  const Tensors rotated = rotated_apart(x / scale, true);
  const Tensor values = diagonal_of(rotated[0]) * scale;
  return unless_not_finite(x, {sort(values), take_along_clamped(rotated[1], argsort(values), -1)});
}

Tensors plain_svd(const Tensor& x) {
  if (x.shape()[-1] == 0) return {x, diagonal_of(x), identities(x, 0, 0)};
  const Tensor scale = scale_of(x, {-2, -1});
  const Tensors rotated = rotated_apart(x / scale, false);
  const Tensor lengths = sqrt(sum(square(rotated[0]), -2, true)), order = argsort(-lengths);
  const auto in_order = [&](const Tensor& y) { return take_along_clamped(y, order, -1); };
  // Dividing by the lengths would leave no vector where one is 0.
  const Tensors u = plain_qr(in_order(rotated[0]), false);
  return unless_not_finite(
      x, {where(diagonal_of(u[1]) < 0, -u[0], u[0]), in_order(lengths) * scale, in_order(rotated[1])});
}

}  // namespace kerata::tensor::matrices
