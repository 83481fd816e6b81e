#pragma once

#include "kerata/model.h"
#include "tensor/frozen/snapshot.h"

namespace kerata::train {

// The model's forward pass, with its layers in inference mode.
tensor::TensorFunction inference_of(const Model& model);

// The type of a row of each of the model's inputs.
graph::Types declared_rows(const Model& model);

// Those rows, with the sizes that are `given`. If there are none, as they are.
graph::Types with_given_shapes(graph::Types rows, const Shapes& given);

// With a first axis of kAnySize.
graph::Types as_batches(graph::Types rows);

}  // namespace kerata::train
