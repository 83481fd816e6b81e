#pragma once

#include <functional>
#include "kerata/variable.h"
#include "tensor/batch_share.h"

namespace kerata::tensor {

struct WholeBatchResults {
  Tensors outputs;      // Whole, on every replica.
  Variables variables;  // All that it reads or assigns, in an order that depends on the body alone.
};

// In a trace: `body(batch.columns)`, as if those had no padding and there were one replica. The replicas divide its
// work as graph/split.h does. The trace then serves only this number of rows.
WholeBatchResults on_whole_batch(const std::function<Tensors(const Tensors&)>& body, const BatchShare& batch);

}  // namespace kerata::tensor
