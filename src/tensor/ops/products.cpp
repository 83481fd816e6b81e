#include <algorithm>

#include "core/format.h"
#include "graph/ops.h"
#include "kerata/ops.h"
#include "tensor/lowering.h"

namespace kerata {
Tensor matmul(const Tensor& a, const Tensor& b) {
  if (a.rank() == 0 || b.rank() == 0 || a.shape()[-1] != b.shape()[b.rank() == 1 ? 0 : -2]) {
    reject("cannot multiply matrices of shapes {} and {}", a.shape(), b.shape());
  }
  if (b.rank() == 1) return squeeze(matmul(a, expand_dims(b, -1)), -1);
  if (a.rank() == 1) return squeeze(matmul(expand_dims(a, 0), b), -2);
  return tensor::build([&] {
    const Shape rows = a.shape().slice(0, -1);
    if (b.rank() == 2) {  // One tall product is faster than a batch of them.
      const graph::Value tall = graph::reshape(tensor::node(a, DType::Float32), {rows.elements(), a.shape()[-1]});
      return graph::reshape(graph::dot(tall, tensor::node(b, DType::Float32)), rows + Shape{b.shape()[-1]});
    }
    const Shape batch = tensor::broadcast_shapes(a.shape().slice(0, -2), b.shape().slice(0, -2));
    const auto matrices = [&](const Tensor& x) {
      const Shape matrix = x.shape().slice(-2);
      return graph::reshape(tensor::node(x, DType::Float32, batch + matrix), Shape{batch.elements()} + matrix);
    };
    return graph::reshape(graph::dot(matrices(a), matrices(b)), batch + Shape{rows[-1], b.shape()[-1]});
  });
}

}  // namespace kerata
