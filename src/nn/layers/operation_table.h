#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "kerata/config.h"
#include "kerata/tensor.h"

namespace kerata {

// The arguments of one call of a `keras.ops` function.
struct OperationCall {
  // Null if it was not given.
  Config option(std::string_view name) const;

  Tensors operands;
  // The type in which Keras combines the operands. A condition does not count, and a Python number gives way.
  DType dtype = DType::Float32;
  Config options;
};

struct OperationRule {
  // The operands come first, in this number; with 0 they are one list of any length.
  int operands = 1;
  // The options that it reads, in the order in which they may follow the operands.
  std::vector<std::string> options;
  std::function<Tensor(const OperationCall&)> compute;
  // Whether the first operand only chooses between the others.
  bool has_condition = false;
};

// By Keras's class name.
const std::map<std::string, OperationRule, std::less<>>& operation_rules();

}  // namespace kerata
