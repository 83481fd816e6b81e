#pragma once

#include "graph/node.h"

namespace kerata::backends::cpu {

// A convolution or one of its gradients, by its three shapes.
struct ThinConvolution {
  // Whether its kernel is thin: it is depthwise, or has few channels on one side.
  static bool describes(const graph::Node& node);

  explicit ThinConvolution(const graph::Node& node);
  bool operator==(const ThinConvolution&) const = default;

  bool is_depthwise() const { return spec.groups > 1; }
  bool has_few_filters() const { return kernel[3] < kernel[2]; }
  // Whether the kernel's gradient can be a member of the group of the input's.
  bool can_join_gradients() const { return is_depthwise() || has_few_filters(); }
  // The rows of an operand that one row of a result can reach.
  std::int64_t rows_reached() const { return (kernel[0] - 1) * spec.dilation[0] + 1; }

  graph::ConvSpec spec;
  Shape input, kernel, output;
};

// Whether the node is a thin convolution whose group may have members that compute this operand of it.
bool takes_prologue(const graph::Node& node, const graph::Value& operand);

}  // namespace kerata::backends::cpu
