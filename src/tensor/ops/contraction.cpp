#include "tensor/ops/contraction.h"

#include <algorithm>

#include "core/axes.h"
#include "graph/ops.h"
#include "kerata/ops.h"
#include "tensor/lowering.h"
#include "tensor/ops/layout.h"

namespace kerata::tensor {

// The terms are summed a few at a time, so that they take little more memory than the result or `a` does.
Tensor sum_of_pairs(const Tensor& a, const Tensor& b, const BinaryFormula& term) {
  const auto summed = [&](const Tensor& left, const Tensor& right) {
    const Tensor rows = expand_dims(left, -1);
    return sum(term(rows, expand_dims(right, -3)), -2);
  };
  constexpr std::int64_t kLeastChunk = 16;
  const std::int64_t depth = a.shape()[-1], columns = b.shape()[-1];
  const std::int64_t chunk = std::max(kLeastChunk, depth / std::max<std::int64_t>(columns, 1)), count = depth / chunk;
  if (count < 2) return summed(a, b);

  const auto chunks = [&](const Tensor& x, int axis) {
    const int place = x.shape().resolve(axis);
    const Tensor whole = slice(x, place, 0, count * chunk);
    return moveaxis(reshape(whole, spliced(x.shape(), place, place + 1, {count, chunk})), place, 0);
  };
  const auto add_chunk = [&](const Tensors& total, const Tensors& parts) {
    return ScanResult{{total[0] + summed(parts[0], parts[1])}};
  };
  const Tensor rest = summed(slice(a, -1, count * chunk, depth), slice(b, -2, count * chunk, depth));
  return scan(add_chunk, {rest}, {chunks(a, -1), chunks(b, -2)}).carries[0];
}

Tensor matrix_product(const Tensor& a, const Tensor& b) {
  if (!is_float(a.dtype())) return sum_of_pairs(a, b, std::multiplies());  // Floats would round.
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
