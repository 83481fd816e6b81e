#pragma once

#include "backends/cpu/products/tile.h"

namespace kerata::backends::cpu {

// What a product leaves out.
enum class Skip { Nothing, ZerosOfLhs, ZerosOfMask };

struct Method {
  Skip skip = Skip::Nothing;
  double cost = 0;  // In multiply-adds of vectors, or what takes as long.
};

// The cheapest method. The choice rests on samples of the operands, at places that their shapes alone decide, so equal
// operands always give equal bits. `mask` is used only if the plan can mask.
Method choose_method(const ProductPlan& plan, const Frame& frame, Place mask);

}  // namespace kerata::backends::cpu
