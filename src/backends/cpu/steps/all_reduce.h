#pragma once

#include "backends/cpu/compiler/fusion.h"
#include "backends/cpu/compiler/lowering.h"

namespace kerata::backends::cpu {

// Lowers all the groups of a program that has collectives. Each bucket of all-reduces becomes a step that starts its
// sum and one that waits for it, and the steps that an earlier bucket needs are listed first. All ranks must do this at
// once.
void lower_across_ranks(Lowering& lowering, const std::vector<Group>& groups);

}  // namespace kerata::backends::cpu
