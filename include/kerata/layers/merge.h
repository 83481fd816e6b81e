#pragma once

#include "kerata/layer.h"

namespace kerata {

// These combine their inputs element by element. Sizes of 1 are broadcast, and an input with fewer axes gets more
// after the batch's. If every input has a mask, the output's keeps the steps that any of them keeps.

/// The sum of its inputs.
class Add : public Layer {
 public:
  Add() : Add(LayerOptions{}) {}
  explicit Add(const LayerOptions& options);
};

/// The first of its two inputs less the second.
class Subtract : public Layer {
 public:
  Subtract() : Subtract(LayerOptions{}) {}
  explicit Subtract(const LayerOptions& options);
};

/// The product of its inputs, leaving out masked steps.
class Multiply : public Layer {
 public:
  Multiply() : Multiply(LayerOptions{}) {}
  explicit Multiply(const LayerOptions& options);
};

/// The mean of its inputs.
class Average : public Layer {
 public:
  Average() : Average(LayerOptions{}) {}
  explicit Average(const LayerOptions& options);
};

/// The largest of its inputs, leaving out masked steps.
class Maximum : public Layer {
 public:
  Maximum() : Maximum(LayerOptions{}) {}
  explicit Maximum(const LayerOptions& options);
};

/// The smallest of its inputs, leaving out masked steps.
class Minimum : public Layer {
 public:
  Minimum() : Minimum(LayerOptions{}) {}
  explicit Minimum(const LayerOptions& options);
};

}  // namespace kerata
