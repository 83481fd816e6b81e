#pragma once

#include <functional>

#include "tensor/tensor_data.h"

// Outside a trace, an operation notes what it would compute, and returns. When values are needed, all that they wait
// for runs as one program, which is then fused, and launched once.
namespace kerata::tensor {

// The results of `body`. Inside a trace it is simply called. Outside, it is traced, and run at once if it has several
// results, touches a variable, checks an index or may never end.
Tensors evaluate(const std::function<Tensors()>& body);

// The one result of `function` on `arguments`, to be computed when it is needed.
Tensor deferred(graph::Graph function, Tensors arguments);

// Those of a tensor that has a placement. If computing them throws, the tensor stays as it was.
const backends::Buffers& computed_buffers(const Tensor& x);

}  // namespace kerata::tensor
