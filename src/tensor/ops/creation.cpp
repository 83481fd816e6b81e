#include "core/format.h"
#include "core/limits.h"
#include "graph/ops.h"
#include "kerata/ops.h"
#include "tensor/lowering.h"
#include "tensor/operation.h"

namespace kerata {
namespace {

// How far each element of a matrix is above the main diagonal.
Tensor diagonal_offsets(std::int64_t rows, std::optional<std::int64_t> columns) {
  const Shape shape{rows, columns.value_or(rows)};
  if (shape[0] < 0 || shape[1] < 0) reject("a matrix cannot have {} rows and {} columns", shape[0], shape[1]);
  return iota(shape, 1) - iota(shape, 0);
}

}  // namespace

Tensor full(const Shape& shape, const Tensor& fill_value, DType dtype) {
  KERATA_OPERATION("numpy.Full", full, shape, fill_value, dtype);
  return tensor::build([&] { return tensor::node(fill_value, dtype, shape); });
}

Tensor zeros(const Shape& shape, DType dtype) {
  KERATA_OPERATION("numpy", zeros, shape, dtype);
  return full(shape, 0, dtype);
}

Tensor ones(const Shape& shape, DType dtype) {
  KERATA_OPERATION("numpy", ones, shape, dtype);
  return full(shape, 1, dtype);
}

Tensor empty(const Shape& shape, DType dtype) {
  KERATA_OPERATION("numpy", empty, shape, dtype);
  return zeros(shape, dtype);
}

Tensor full_like(const Tensor& x, const Tensor& fill_value, std::optional<DType> dtype) {
  KERATA_OPERATION("numpy.FullLike", full_like, x, fill_value, dtype);
  return full(x.shape(), fill_value, dtype.value_or(x.dtype()));
}

Tensor zeros_like(const Tensor& x, std::optional<DType> dtype) {
  KERATA_OPERATION("numpy.ZerosLike", zeros_like, x, dtype);
  return full_like(x, 0, dtype);
}

Tensor ones_like(const Tensor& x, std::optional<DType> dtype) {
  KERATA_OPERATION("numpy.OnesLike", ones_like, x, dtype);
  return full_like(x, 1, dtype);
}

Tensor empty_like(const Tensor& x, std::optional<DType> dtype) {
  KERATA_OPERATION("numpy.EmptyLike", empty_like, x, dtype);
  return zeros_like(x, dtype);
}

Tensor iota(const Shape& shape, int axis, DType dtype) {
  if (shape[axis] > 0) expect_to_fit(static_cast<double>(shape[axis] - 1), dtype);
  return tensor::build([&] { return graph::convert(graph::iota({computed_as(dtype), shape}, axis), dtype); });
}

Tensor eye(std::int64_t N, std::optional<std::int64_t> M, std::int64_t k, DType dtype) {
  KERATA_OPERATION("numpy", eye, N, M, k, dtype);
  return cast(diagonal_offsets(N, M) == k, dtype);
}

Tensor tri(std::int64_t N, std::optional<std::int64_t> M, std::int64_t k, DType dtype) {
  KERATA_OPERATION("numpy", tri, N, M, k, dtype);
  return cast(diagonal_offsets(N, M) <= k, dtype);
}

Tensor identity(std::int64_t n, DType dtype) {
  KERATA_OPERATION("numpy", identity, n, dtype);
  return eye(n, n, 0, dtype);
}

}  // namespace kerata
