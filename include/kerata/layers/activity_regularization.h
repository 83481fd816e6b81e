#pragma once

#include "kerata/layer.h"

namespace kerata {

struct ActivityRegularizationOptions {
  double l1 = 0;
  double l2 = 0;
  Shape input_shape{};
  std::string name{};
};

/// Passes its input on, and adds `l1 * sum(abs(x)) + l2 * sum(square(x))`, over the number of rows, to the loss.
class ActivityRegularization : public Layer {
 public:
  explicit ActivityRegularization(const ActivityRegularizationOptions& options = {});
};

}  // namespace kerata
