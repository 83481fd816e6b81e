#pragma once

#include "kerata/weight.h"

namespace kerata {

/// Negative weights become 0.
struct NonNeg : Constraint {
  NonNeg();
};

struct NormOptions {
  /// What each norm is taken over. For a Conv2D kernel, `{0, 1, 2}` gives one norm a filter.
  Axes axis = {0};
};

/// Scales down the weights whose L2 norm is above `max_value`.
struct MaxNorm : Constraint {
  explicit MaxNorm(double max_value = 2, const NormOptions& options = {});
};

/// Scales the weights to an L2 norm of 1.
struct UnitNorm : Constraint {
  explicit UnitNorm(const NormOptions& options = {});
};

struct MinMaxNormOptions {
  double min_value = 0;
  double max_value = 1;
  double rate = 1;  ///< The share of the way into the range that one step goes.
  Axes axis = {0};
};

/// Scales the weights so that their L2 norm lies in a range.
struct MinMaxNorm : Constraint {
  explicit MinMaxNorm(const MinMaxNormOptions& options = {});
};

}  // namespace kerata
