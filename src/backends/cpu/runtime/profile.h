#pragma once

#include <vector>

#include "backends/cpu/runtime/step.h"

namespace kerata::backends::cpu {

// Runs the steps in order, and times them if this thread has a KernelProfile.
void run_steps(const std::vector<Step>& steps, const Frame& frame);

}  // namespace kerata::backends::cpu
