#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "formats/inbound_node.h"
#include "kerata/model.h"
#include "nn/layers/operation.h"

namespace kerata::formats {

// An item of a model's "layers": an input, a layer or an operation, with its uses.
struct GraphEntry {
  std::string name;
  std::optional<Symbol> input;
  Layer layer;
  std::optional<OperationNode> operation;
  std::vector<InboundNode> uses;
};

// The names of the operations that a layer or one of `outputs` depends on.
std::set<std::string> needed_operations(const std::vector<GraphEntry>& entries, const Config& outputs);

// Connects the layers of a functional model as its config says.
Model connect_graph(const std::vector<GraphEntry>& entries, const Config& options, const ModelOptions& model_options);

}  // namespace kerata::formats
