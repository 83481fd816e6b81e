#pragma once

#include "graph/node_map.h"

namespace kerata::backends::pjrt {

// The float32 values that a step in bf16 stores as bfloat16: those on the way from one product to another that a
// product gives or takes, that a loop stacks or reads, or where two such ways join. What lies between them is fused,
// and stays float32 in registers. The graph's results are never among them, nor are weights, losses or the optimizer's
// values.
graph::NodeSet bf16_activations(const graph::Graph& graph);

// Whether it holds bfloat16 numbers already, as under Keras's mixed_bfloat16 in Python.
bool was_bf16(const graph::Value& value);

}  // namespace kerata::backends::pjrt
