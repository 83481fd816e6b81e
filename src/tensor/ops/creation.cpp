#include "graph/ops.h"
#include "kerata/ops.h"
#include "tensor/lowering.h"

namespace kerata {

Tensor full(const Shape& shape, double value, DType dtype) {
  return tensor::build([&] { return graph::splat(value, {dtype, shape}); });
}

Tensor zeros(const Shape& shape, DType dtype) { return full(shape, 0, dtype); }

Tensor ones(const Shape& shape, DType dtype) { return full(shape, 1, dtype); }

Tensor iota(const Shape& shape, int axis, DType dtype) {
  return tensor::build([&] { return graph::iota({dtype, shape}, axis); });
}

Tensor arange(std::int64_t count, DType dtype) { return iota({count}, 0, dtype); }

}  // namespace kerata
