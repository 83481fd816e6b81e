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
  Config options;
};

struct OperationRule {
  // The operands come first, in this number; with 0 they are one list of any length.
  int operands = 1;
  // The options that it reads, in the order in which they may follow the operands.
  std::vector<std::string> options;
  std::function<Tensor(const OperationCall&)> compute;
};

// By Keras's class name. No rule mixes the rows of a batch, since some may be padding and others on other replicas.
const std::map<std::string, OperationRule, std::less<>>& operation_rules();

}  // namespace kerata
