#pragma once

#include "graph/node.h"
#include "graph/split.h"
#include "kerata/sharding.h"

namespace kerata::graph {

// Turns a replica's step into one that keeps only a part of each large variable. Part r of an array is the r-th run of
// share_of(elements, replicas) of its elements, and what of that lies beyond the array's end may hold anything.

// A smaller array is not worth a message.
constexpr std::int64_t kLeastSharded = 4096;

// The places of its elements, and of the padding, are int32.
constexpr std::int64_t kMostSharded = INT32_MAX - (1 << 20);

inline bool can_be_in_parts(const Shape& shape) {
  return shape.elements() >= kLeastSharded && shape.elements() <= kMostSharded;
}
inline bool is_worth_sharding(const Type& type) { return type.dtype == DType::Float32 && can_be_in_parts(type.shape); }
inline Type part_type(const Type& whole, int replicas) {
  return {whole.dtype, {share_of(whole.shape.elements(), replicas)}};
}

// The first parameters of a step.
struct StepParameters {
  std::size_t assigned = 0;   // Variables whose new values are the first results.
  std::size_t variables = 0;  // Those, and the variables that are only read.
  std::size_t common = 0;     // Those, and all else that is the same on every replica.
};

struct ShardedGraph {
  Graph graph;
  std::vector<bool> is_part;  // For each variable: whether its parameter, and its result, are parts.
};

// A weight is a variable that meets a replica's own data. The optimizer's state is any other that is updated element by
// element. `step` is simplified.
ShardedGraph shard(const Graph& step, const StepParameters& parameters, Sharding sharding, int replicas);

}  // namespace kerata::graph
