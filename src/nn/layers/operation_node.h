#pragma once

#include <optional>
#include <string>

#include "kerata/layer.h"
#include "tensor/operation.h"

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
// The module that has an operation of this class which Kerata knows.
std::optional<std::string> module_of_operation(const std::string& class_name);
// Throws an InputError that names the class, if Kerata lacks it.
const tensor::Overloads& overloads_of(const OperationNode& node);

// The arguments of a call, by the names that Keras's function has for them.
tensor::Values named_arguments(const OperationNode& node, const Tensors& inputs, const Arguments& arguments);

// The reverse: a call with symbols, as Keras would record it.
struct OperationUse {
  OperationUse(const tensor::Operation& operation, const tensor::Values& named);

  OperationNode node;
  Symbols inputs;
  Arguments arguments;
};

// Throws an InputError if Keras has no way to read this use from a file.
void expect_form_in_keras(const OperationNode& node, const Arguments& arguments);

}  // namespace kerata
