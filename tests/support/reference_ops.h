#pragma once

#include "support/reference_evaluator.h"

namespace kerata::test {

// The result of an op that depends on its operands alone. It is not yet rounded or wrapped to the node's dtype.
Doubles reference_op(const graph::Node& node, const std::vector<const Doubles*>& operands);

// The values, then their indices.
std::vector<Doubles> reference_sort(const Doubles& x, std::int64_t length);

}  // namespace kerata::test
