#pragma once

#include "kerata/tensor.h"
#include "tensor/ops/normalization.h"

namespace kerata::tensor {

// The logits, for whatever was told `from_logits`: a softmax or a sigmoid is never applied twice.
Tensor logits_of(const Tensor& output);

// What each row of `scores` gives the class that `labels` names.
Tensor score_of_class(const Tensor& scores, const Tensor& labels);

// argmax() along the last axis, as a composite, which a backend can compute together with the cross-entropy.
Tensor best_class(const Tensor& scores);

// sparse_categorical_crossentropy() along the last axis, for int32 `labels` that have been checked.
Tensor crossentropy_of_labels(const Tensor& labels, const Tensor& output, bool from_logits,
                              double epsilon = kKerasEpsilon);

}  // namespace kerata::tensor
