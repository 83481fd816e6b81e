#pragma once

#include "kerata/layer.h"

namespace kerata {

struct BidirectionalOptions {
  /// "concat", "sum", "mul" or "ave". With none, the two directions are separate outputs.
  std::optional<std::string> merge_mode = "concat";
  /// By default a copy of the layer that goes the other way.
  Layer backward_layer{};
  Shape input_shape{};
  std::string name{};
  bool trainable = true;
};

/// Runs a copy of a recurrent layer over a sequence, and another from the end to the start.
/// States, given as "initial_state" or returned, are those of the first and then those of the second.
class Bidirectional : public Layer {
 public:
  explicit Bidirectional(const Layer& layer, const BidirectionalOptions& options = {});
};

}  // namespace kerata
