#pragma once

#include "kerata/layer.h"

namespace kerata {

/// The options of a layer that has `data_format`, and otherwise only those of every layer.
struct DataFormatOptions {
  static DataFormatOptions channels_last(const LayerOptions& options) {
    return {.input_shape = options.input_shape, .name = options.name, .trainable = options.trainable};
  }

  /// With "channels_first", the channels are the axis after the batch's, in the input and in the output.
  std::string data_format = "channels_last";
  Shape input_shape{};
  std::string name{};
  bool trainable = true;
};

}  // namespace kerata
