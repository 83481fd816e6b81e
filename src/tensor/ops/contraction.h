#pragma once

#include "kerata/tensor.h"
#include "tensor/lowering.h"

// Sums of products. The operands have one type, of 32 bits, and so has the result.
namespace kerata::tensor {

// Both have at least two axes, and those before the last two are broadcast.
Tensor matrix_product(const Tensor& a, const Tensor& b);
// The same, with `term` in the place of each multiplication.
Tensor sum_of_pairs(const Tensor& a, const Tensor& b, const BinaryFormula& term);

// The axes of one operand that it shares with the other, side by side with the other's.
struct ContractedAxes {
  Axes batch, summed;
};

// The result has the batch axes, the remaining ones of `a`, and then those of `b`.
Tensor contract(const Tensor& a, const ContractedAxes& of_a, const Tensor& b, const ContractedAxes& of_b);

// What matmul and einsum give: int32 if all operands are int8, and otherwise their common type.
DType product_dtype(const Tensors& operands);

}  // namespace kerata::tensor
