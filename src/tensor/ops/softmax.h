#pragma once

#include "graph/fields.h"
#include "kerata/tensor.h"

namespace kerata::tensor {

// The parts of a softmax. Whatever is written in them shares its work with the softmax of the same scores.
struct SoftmaxTerms {
  // `x` is float32.
  SoftmaxTerms(const Tensor& x, const Axes& axes);

  Tensor probabilities() const;
  Tensor log_probabilities() const;

  Tensor shifted;  // So that the largest is 0.
  Tensor powers;
  Tensor total;  // With the axes kept.
};

// Axes as a composite's options.
inline graph::Sizes as_options(const Axes& axes) { return {axes.begin(), axes.end()}; }

}  // namespace kerata::tensor
