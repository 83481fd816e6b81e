#pragma once

#include <vector>

#include "backends/cpu/simd/finish.h"
#include "graph/node.h"

namespace kerata::backends::cpu::packed {

// A product with constant weights or a max pool, and the ops after it that its kernel computes in registers.
struct Layer {
  // (images, height, width, channels). A Dot has an image of one pixel for each row.
  Shape source_shape() const;
  Shape result_shape() const;
  const graph::Value& result() const { return followers.empty() ? anchor : followers.back(); }
  // Whether each channel of the result follows from that of the source alone.
  bool is_by_channel() const;
  // In multiply-adds.
  double work() const;

  graph::Value anchor, source;
  bool has_private_source = false;  // Nothing else reads it.
  graph::Value zeros_around{};      // A Pad between the source and a pool.
  Array weights{}, bias{};          // Either may be undefined.
  graph::Value residual{};
  simd::Finish finish{};
  graph::Values followers{};
};

// The constant weights of a product that can be packed. Undefined for any other node.
Array packable_weights(const graph::Node& node);

// In an order in which they can run. No node is in two of them.
std::vector<Layer> find_layers(const graph::Values& results);

}  // namespace kerata::backends::cpu::packed
