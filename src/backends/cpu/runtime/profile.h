#pragma once

#include <span>

#include "backends/cpu/runtime/step.h"

namespace kerata::backends::cpu {

// Runs the steps in order, and times them if this thread has a KernelProfile.
void run_steps(std::span<const Step> steps, const Frame& frame);

}  // namespace kerata::backends::cpu
