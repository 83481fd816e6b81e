#pragma once

#include "kerata/tensor.h"

namespace kerata {

/// The number of replicas that the function being traced will run on; 1 outside a trace.
int num_replicas();
/// This replica's number, as an int32 scalar.
Tensor replica_id();
/// The sum of `x` over all replicas.
Tensor all_reduce(const Tensor& x);

}  // namespace kerata
