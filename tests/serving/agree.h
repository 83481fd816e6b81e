#pragma once

#include "support/testing.h"

namespace kerata {

inline ::testing::AssertionResult agree(const Arrays& actual, const Arrays& expected) {
  const double error = test::relative_error(actual, expected);
  return error < test::kOutputTolerance ? ::testing::AssertionSuccess() : ::testing::AssertionFailure() << error;
}

}  // namespace kerata
