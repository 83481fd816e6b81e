#pragma once

#include "kerata/weight.h"

namespace kerata {

/// `l1 * sum(abs(x))`.
struct L1 : Regularizer {
  explicit L1(double l1 = 0.01);
};

/// `l2 * sum(square(x))`.
struct L2 : Regularizer {
  explicit L2(double l2 = 0.01);
};

struct L1L2Options {
  double l1 = 0;
  double l2 = 0;
};

/// The sum of both penalties.
struct L1L2 : Regularizer {
  explicit L1L2(const L1L2Options& options = {});
};

}  // namespace kerata
