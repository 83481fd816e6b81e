#pragma once

#include "backends/cpu/compiler/fusion.h"
#include "backends/cpu/compiler/lowering.h"

namespace kerata::backends::cpu {

// A large product. Each run takes the cheapest of the dense, sparse, masked and Winograd methods for its operands.
void lower_tiled_product(Lowering& lowering, const Group& group);

}  // namespace kerata::backends::cpu
