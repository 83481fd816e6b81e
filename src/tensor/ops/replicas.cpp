#include "graph/ops.h"
#include "kerata/ops.h"
#include "tensor/lowering.h"
#include "tensor/trace.h"

namespace kerata {

int num_replicas() { return tensor::Trace::current() != nullptr ? tensor::Trace::current()->replicas : 1; }

Tensor replica_id() {
  if (num_replicas() == 1) return 0;
  return tensor::build([] { return graph::convert(graph::replica_id(), DType::Int32); });
}

Tensor all_reduce(const Tensor& x) {
  const Tensor addend = cast(x, computed_as(x.dtype()));
  return num_replicas() == 1 ? addend : tensor::build([&] { return graph::all_reduce(tensor::node(addend)); });
}

}  // namespace kerata
