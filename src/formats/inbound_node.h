#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "kerata/config.h"

namespace kerata::formats {

// How a config names a tensor: a layer, which of its uses, and which output of that use.
struct TensorName {
  std::string layer;
  std::int64_t use = 0;
  std::int64_t output = 0;
};

// The tensors that `config` names, at whatever depth, in Keras's order: that of a list, and a dict's sorted by key.
std::vector<TensorName> tensor_names(const Config& config);

// One use of a layer, read from either of the forms that an item of "inbound_nodes" has had.
struct InboundNode {
  InboundNode(const Config& node, const std::string& class_name);

  bool keras3_form;
  std::vector<TensorName> positional;
  std::vector<std::pair<std::string, TensorName>> keywords;
  // The keyword arguments that are neither tensors nor null.
  Config values;
  // The positional arguments as Keras 3 writes them, tensors and others.
  Config::List args;
};

}  // namespace kerata::formats
