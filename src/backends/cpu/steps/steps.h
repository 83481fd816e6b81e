#pragma once

#include "backends/cpu/compiler/fusion.h"
#include "backends/cpu/compiler/lowering.h"

// Each function adds the step that computes a node or a group.
namespace kerata::backends::cpu {

// Adds the group's steps, by whichever function below suits it.
void lower_group(Lowering& lowering, const Group& group);

// Whether the node's step can also compute the elementwise ops that follow it, piece by piece.
bool takes_epilogue(const graph::Node& node);

// An output that is no member of the group is copied.
void lower_elementwise(Lowering& lowering, const Group& group);
void lower_reduce(Lowering& lowering, const Group& group);
void lower_pooling(Lowering& lowering, const Group& group);

// Whether the node is a product that lower_product() computes.
bool is_own_product(const graph::Node& node);
void lower_product(Lowering& lowering, const Group& group);
// The other products and convolutions.
void lower_with_onednn(Lowering& lowering, const graph::Value& node);

void lower_pad(Lowering& lowering, const graph::Value& node);
void lower_concatenate(Lowering& lowering, const graph::Value& node);
void lower_dynamic_slice(Lowering& lowering, const graph::Value& node);
void lower_dynamic_update_slice(Lowering& lowering, const graph::Value& node);
void lower_gather(Lowering& lowering, const Group& group);
void lower_scatter_add(Lowering& lowering, const graph::Value& node);

void lower_scan(Lowering& lowering, const graph::Value& node);

}  // namespace kerata::backends::cpu
