#pragma once

#include "kerata/layer.h"

namespace kerata::nn {

// Fills in the shapes and types of a connection's outputs, by tracing its layer. So no layer needs a shape rule.
void infer_outputs(Connection& connection);

}  // namespace kerata::nn
