#pragma once

#include "backends/cpu/products/tile.h"

namespace kerata::backends::cpu {

struct Method {
  bool skip_zeros = false;
  double cost = 0;  // In multiply-adds of vectors, or what takes as long.
};

// Whether to skip the zeros of the left operand. The choice rests on a sample of it, at places that its shape alone
// decides, so equal operands always give equal bits.
Method choose_method(const ProductPlan& plan, const Frame& frame);

}  // namespace kerata::backends::cpu
