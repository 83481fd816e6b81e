#pragma once

#include <string>

#include "kerata/layer.h"

namespace kerata {

// A use of a `keras.ops` function in a functional model, such as `x + y` or the `NotEqual` that makes a mask.
// Keras lists it among the layers, but its class name means something else: "Add" is not the layer `Add`.
struct OperationNode {
  std::string module;      // Such as "keras.src.ops.numpy".
  std::string class_name;  // Such as "Add".
  Config options;          // The node's "config", without "name".
  // The positional arguments, as in "inbound_nodes". Each object in them whose "class_name" is "__keras_tensor__"
  // stands for the next input of the layer, whatever else it holds. Keyword arguments are the call's `Arguments`.
  Config::List args;
};

bool is_operation_module(std::string_view module);
// Throws an InputError that names the function or the option, if Kerata lacks it.
Layer make_operation(OperationNode node, const std::string& name);
// Null unless `make_operation` made the layer.
const OperationNode* as_operation(const Layer& layer);

}  // namespace kerata
