#pragma once

#include "nn/layers/operation_node.h"

// The layer that stands for an op in a functional model.
namespace kerata {

// Throws an InputError that names the function or the option, if Kerata lacks it.
Layer make_operation(OperationNode node, const std::string& name);
// Null unless the layer stands for an op.
const OperationNode* as_operation(const LayerImpl& layer);
inline const OperationNode* as_operation(const Layer& layer) { return as_operation(layer.impl()); }
// Connects a new such layer to the symbols among the arguments, and gives the op's results.
tensor::Values connect_operation(const tensor::Operation& operation, const tensor::Values& arguments);

}  // namespace kerata
