#pragma once

#include <string>

#include "kerata/layer.h"

// The parts that the configs of several layers have in common.
namespace kerata {

// Lists NAME_initializer, NAME_regularizer and NAME_constraint.
void describe_weight(Fields& fields, const std::string& name, WeightOptions& options);
// Refuses "channels_first".
void describe_data_format(Fields& fields);
// Refuses low-rank adapters and quantized weights.
void describe_plain_weights(Fields& fields);

}  // namespace kerata
