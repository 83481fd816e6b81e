#pragma once

#include <functional>

#include "backends/cpu/products/epilogue.h"

// Winograd's method for a 3x3 convolution of stride 1, and for its two gradients. The image is cut into tiles, and each
// place in a transformed tile is one matrix product over the channels. That takes 2.25 or 4 times fewer
// multiplications.
namespace kerata::backends::cpu {

struct Winograd {
  double cost = 0;  // As Method counts it.
  std::function<void(const Frame&, const Epilogue&)> run;
};

bool suits_winograd(const graph::Node& node);
Winograd plan_winograd(StepBuilder& step, const Group& group);

}  // namespace kerata::backends::cpu
