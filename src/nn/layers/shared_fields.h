#pragma once

#include <string>

#include "kerata/layer.h"

// The parts that the configs of several layers have in common.
namespace kerata {

// Lists NAME_initializer, NAME_regularizer and NAME_constraint.
void describe_weight(Fields& fields, const std::string& name, WeightOptions& options);
}  // namespace kerata
