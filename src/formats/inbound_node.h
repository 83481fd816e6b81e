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

// The sorted keys of a dict that holds one tensor under each. Empty for anything else.
std::vector<std::string> tensor_keys(const Config& config);

// One use of a layer, read from either of the forms that an item of "inbound_nodes" has had.
struct InboundNode {
  // `entry` is the item of "layers" that is called. An operation's arguments are left in their places.
  InboundNode(const Config& node, const Config& entry, bool is_operation);

  bool keras3_form;
  std::vector<TensorName> positional;
  std::vector<std::pair<std::string, TensorName>> keywords;
  // The keyword arguments that are neither tensors nor null.
  Config values;
  // The positional arguments as the file has them, tensors and others.
  Config::List args;

 private:
  // Takes those that were given by name out of `kwargs`, and puts there what else was given by position.
  void read_inputs(const Config& entry, Config& kwargs);
  void read_keyword(const std::string& keyword, const Config& value, bool is_operation);
};

}  // namespace kerata::formats
