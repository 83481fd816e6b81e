#pragma once

#include <functional>
#include "graph/shard.h"
#include "tensor/trace.h"

namespace kerata::tensor {

// `traced`, which is simplified, as each of the replicas runs it.
graph::ShardedGraph sharded(const TracedFunction& traced, Sharding sharding, int replicas);

// Runs `compile`. If the function does not fit, the error says what would make it fit.
void with_advice(const TracedFunction& traced, Sharding sharding, int replicas, const std::function<void()>& compile);

}  // namespace kerata::tensor
