#pragma once

#include <vector>

#include "backends/cpu/compiler/fusion.h"

namespace kerata::backends::cpu {

// All-reduces that are sent as one, or a node that has some in its bodies.
using Bucket = graph::Values;

// The buckets of these groups, in the order in which the backward pass can fill them, which is the order in which
// every rank starts them. No bucket needs the result of itself or of a later one.
std::vector<Bucket> fill_buckets(const std::vector<Group>& groups);

}  // namespace kerata::backends::cpu
