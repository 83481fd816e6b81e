#pragma once

#include "graph/node.h"

// A Dense layer, the sparse cross-entropy of its logits, and whatever else reads those, as one composite. Only this
// backend makes it.
namespace kerata::backends::cpu::crossentropy {

inline constexpr const char* kName = "dense_crossentropy";

// The input is (rows, depth). `kGiven` is the gradient of each row's loss.
enum Operand { kInput, kKernel, kBias, kLabels, kFloor, kGiven, kOperands };

// The first option is whether the kernel is (classes, depth). The others say what each result is.
enum Role : std::int64_t { kLosses, kBestClasses, kInputGradient, kKernelGradient, kBiasGradient, kRoles };

// Whether a composite is this one, with options and types to match.
bool is_well_formed(const graph::Node& node);

}  // namespace kerata::backends::cpu::crossentropy
