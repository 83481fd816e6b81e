#include "tensor/ops/contraction.h"

#include <algorithm>

#include "core/axes.h"
#include "graph/ops.h"
#include "kerata/ops.h"
#include "tensor/lowering.h"
#include "tensor/ops/layout.h"

namespace kerata::tensor {

Tensor matrix_product(const Tensor& a, const Tensor& b) {
  if (!is_float(a.dtype())) {  // Floats would round. Backends sum these products without storing them.
    const Tensor rows = expand_dims(a, -1);
    return sum(rows * expand_dims(b, -3), -2);
  }
  return build([&] {
    const Shape rows = a.shape().slice(0, -1);
    if (b.rank() == 2) {  // One tall product is faster than a batch of them.
      const graph::Value tall = graph::reshape(node(a), {rows.elements(), a.shape()[-1]});
      return graph::reshape(graph::dot(tall, node(b)), rows + Shape{b.shape()[-1]});
    }
    const Shape batch = broadcast_shapes(a.shape().slice(0, -2), b.shape().slice(0, -2));
    const auto matrices = [&](const Tensor& x) {
      const Shape matrix = x.shape().slice(-2);
      return graph::reshape(node(x, DType::Float32, batch + matrix), Shape{batch.elements()} + matrix);
    };
    const graph::Value left = matrices(a);
    return graph::reshape(graph::dot(left, matrices(b)), batch + Shape{rows[-1], b.shape()[-1]});
  });
}

Tensor contract(const Tensor& a, const ContractedAxes& of_a, const Tensor& b, const ContractedAxes& of_b) {
  const Axes free_a = other_axes(a.shape(), joined(of_a.batch, of_a.summed));
  const Axes free_b = other_axes(b.shape(), joined(of_b.batch, of_b.summed));
  const Shape batch = sizes_of(a.shape(), of_a.batch), rows = sizes_of(a.shape(), free_a);
  const Shape columns = sizes_of(b.shape(), free_b);
  const std::int64_t depth = sizes_of(a.shape(), of_a.summed).elements();
  const Tensor left =
      reshape(transpose(a, joined(joined(of_a.batch, free_a), of_a.summed)), batch + Shape{rows.elements(), depth});
  const Tensor right =
      reshape(transpose(b, joined(joined(of_b.batch, of_b.summed), free_b)), batch + Shape{depth, columns.elements()});

  // A matrix product is slower where it would sum nothing, or use each element once.
  Tensor product;
  if (of_a.summed.empty())
    product = left * right;
  else if (free_a.empty() && free_b.empty())
    product = sum(left * reshape(right, left.shape()), -1);
  else
    product = matrix_product(left, right);
  return reshape(product, batch + rows + columns);
}

DType product_dtype(const Tensors& operands) {
  const bool all_int8 = std::ranges::count(operands, DType::Int8, &Tensor::dtype) == std::ssize(operands);
  return all_int8 ? DType::Int32 : result_type(operands);
}

}  // namespace kerata::tensor
