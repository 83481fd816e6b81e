#pragma once

#include "backends/cpu/compiler/lowering.h"
#include "backends/cpu/packed/stage.h"

namespace kerata::backends::cpu::packed {

struct Link {
  Layer layer;
  std::shared_ptr<const Stage> stage;
};

// Layers of which each reads the one before, and nothing else does. They run as one step.
using Chain = std::vector<Link>;

// Whether `next` gains by taking the chain's result a band at a time.
bool continues(const Chain& chain, const Link& next);

void lower_chain(Lowering& lowering, const Chain& chain);

}  // namespace kerata::backends::cpu::packed
