#pragma once

#include <functional>
#include "tensor/tensor_data.h"

namespace kerata::tensor {

// Tensors of which each replica holds a part, as graph/shard.h lays them out.

Tensor from_parts(graph::Type whole, Placement placement, backends::Buffers parts);
// `x`, in parts on these replicas.
Tensor in_parts(const Tensor& x, const Placement& placement);
// For a variable's new value: in parts if the placement may want it so, lest the host hold all of them until a step.
Tensor to_keep(const Array& value, const Placement& placement);
// Every rank must call this, but see on_first_rank().
Array joined_parts(const Tensor& x);

// Runs `work` on rank 0 alone, which can read `variables` whole, one at a time. If any is in parts, every rank must
// call this, and the others hand over what it asks for.
void on_first_rank(const Placement& placement, const Variables& variables, const std::function<void()>& work);

}  // namespace kerata::tensor
