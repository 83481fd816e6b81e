#include "nn/layers/promotion.h"

#include <algorithm>

#include "kerata/ops.h"

namespace kerata {

DType promoted(DType a, DType b) {
  const auto [narrow, wide] = std::minmax(a, b);
  return narrow == DType::Int32 && wide == DType::UInt32 ? narrow : wide;
}

DType promoted(const Tensors& tensors) {
  DType dtype = DType::Bool;
  for (const Tensor& x : tensors) dtype = promoted(dtype, x.dtype());
  return dtype;
}

Tensor wrapped(const Tensor& x, DType dtype) {
  const bool narrows = dtype == DType::UInt8 && (x.dtype() == DType::Int32 || x.dtype() == DType::UInt32);
  return cast(narrows ? x & 0xff : x, dtype);
}

}  // namespace kerata
