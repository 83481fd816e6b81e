#pragma once

#include "kerata/layer.h"

namespace kerata {

struct RandomFlipOptions {
  std::optional<std::int64_t> seed{};
  std::string data_format = "channels_last";  ///< Or "channels_first".
  Shape input_shape{};
  std::string name{};
};

/// In training, mirrors each image of (batch, height, width, channels) with probability 1/2 in each direction of
/// `mode`: "horizontal", "vertical" or "horizontal_and_vertical".
class RandomFlip : public Layer {
 public:
  RandomFlip() : RandomFlip("horizontal_and_vertical") {}
  explicit RandomFlip(const std::string& mode, const RandomFlipOptions& options = {});
};

}  // namespace kerata
