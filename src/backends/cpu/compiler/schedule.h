#pragma once

#include <vector>

#include "backends/cpu/compiler/lowering.h"

namespace kerata::backends::cpu {

// Reorders steps so that memory is freed early, and so that a state array's update comes after all that read it.
// A step that waits for other ranks comes only when nothing else is left to do.
std::vector<Step> schedule(std::vector<Step> steps, const std::vector<SlotInfo>& slots);

}  // namespace kerata::backends::cpu
