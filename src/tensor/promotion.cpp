#include "tensor/promotion.h"

#include <algorithm>

#include "tensor/tensor_data.h"

namespace kerata::tensor {
namespace {

int rank_of_kind(DType dtype) { return is_float(dtype) ? 2 : is_integer(dtype) ? 1 : 0; }

DType integer_dtype(DTypeKind kind, std::size_t size) {
  return *std::ranges::find_if(kAllDTypes,
                               [&](DType dtype) { return kind_of(dtype) == kind && size_of(dtype) == size; });
}

class Promotion {
 public:
  void add(const Tensor& x) {
    if (!x.data().number) {
      of_tensors_ = promote(of_tensors_, x.dtype());
    } else if (rank_of_kind(x.dtype()) > rank_of_kind(of_numbers_) ||
               (x.dtype() == DType::UInt32 && !is_float(of_numbers_))) {  // Such a number is too large for int32.
      of_numbers_ = x.dtype();
    }
  }

  DType result() const { return rank_of_kind(of_numbers_) > rank_of_kind(of_tensors_) ? of_numbers_ : of_tensors_; }

 private:
  DType of_tensors_ = DType::Bool, of_numbers_ = DType::Bool;
};

}  // namespace

DType promote(DType a, DType b) {
  if (a == b) return a;
  if (rank_of_kind(a) != rank_of_kind(b)) return rank_of_kind(a) > rank_of_kind(b) ? a : b;
  if (is_float(a) && size_of(a) == size_of(b)) return DType::Float32;
  if (kind_of(a) == kind_of(b)) return size_of(a) > size_of(b) ? a : b;
  const auto signed_size = [](DType dtype) { return size_of(dtype) * (kind_of(dtype) == DTypeKind::Signed ? 1 : 2); };
  return integer_dtype(DTypeKind::Signed, std::min(std::max(signed_size(a), signed_size(b)), size_of(DType::Int32)));
}

DType result_type(const Tensor& a, const Tensor& b) {
  Promotion promotion;
  promotion.add(a);
  promotion.add(b);
  return promotion.result();
}

DType result_type(const Tensors& tensors) {
  Promotion promotion;
  for (const Tensor& x : tensors) {
    if (x.defined()) promotion.add(x);
  }
  return promotion.result();
}

DType sum_dtype(DType dtype) {
  return is_float(dtype) ? dtype : kind_of(dtype) == DTypeKind::Unsigned ? DType::UInt32 : DType::Int32;
}

DType bits_dtype(DType dtype) { return integer_dtype(DTypeKind::Unsigned, size_of(dtype)); }

}  // namespace kerata::tensor
