#pragma once

#include "kerata/layer.h"

namespace kerata {

struct GroupNormalizationOptions {
  std::int64_t groups = 32;  ///< Must divide the number of channels. With -1, each channel is a group.
  int axis = -1;             ///< The channels' axis.
  double epsilon = 1e-3;
  bool center = true;
  bool scale = true;
  Initializer beta_initializer = "zeros";
  Initializer gamma_initializer = "ones";
  Regularizer beta_regularizer{};
  Regularizer gamma_regularizer{};
  Constraint beta_constraint{};
  Constraint gamma_constraint{};
  Shape input_shape{};
  std::string name{};
  bool trainable = true;
};

/// `gamma * (x - mean) / sqrt(variance + epsilon) + beta`, with the statistics of each group of a sample's channels.
class GroupNormalization : public Layer {
 public:
  GroupNormalization() : GroupNormalization(GroupNormalizationOptions{}) {}
  explicit GroupNormalization(const GroupNormalizationOptions& options);
};

}  // namespace kerata
