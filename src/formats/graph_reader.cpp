#include "formats/graph_reader.h"

#include <algorithm>
#include <map>

#include "core/format.h"

namespace kerata::formats {
namespace {

std::vector<TensorName> sources(const InboundNode& node) {
  std::vector<TensorName> names = node.positional;
  for (const auto& [keyword, name] : node.keywords) names.push_back(name);
  return names;
}

std::map<std::string, const GraphEntry*> operations_by_name(const std::vector<GraphEntry>& entries) {
  std::map<std::string, const GraphEntry*> operations;
  for (const GraphEntry& entry : entries) {
    if (entry.operation) operations[entry.name] = &entry;
  }
  return operations;
}

class GraphConnector {
 public:
  GraphConnector(const std::vector<GraphEntry>& entries, const Config& options) {
    for (const GraphEntry& entry : entries) {
      Vertex vertex{.entry = &entry, .outputs = std::vector<Symbols>(entry.input ? 1 : entry.uses.size())};
      if (entry.input) vertex.outputs[0] = {*entry.input};
      if (!vertices_.emplace(entry.name, std::move(vertex)).second) reject("two layers are named {}", entry.name);
    }
    inputs_ = tensor_names(options.at("input_layers"));
    outputs_ = tensor_names(options.at("output_layers"));
    count_uses_from_zero(entries);
  }

  Symbols inputs() const {
    for (const TensorName& name : inputs_) {
      if (!vertex(name).entry->input) reject("the model's input {} is no InputLayer", name.layer);
    }
    return symbols(inputs_);
  }

  // Connects what the outputs need, depth first. A loop with a stack of its own, since graphs can be very deep.
  Symbols outputs() {
    std::vector<std::pair<TensorName, bool>> stack;  // With whether its inputs have been pushed.
    for (auto name = outputs_.rbegin(); name != outputs_.rend(); ++name) stack.emplace_back(*name, false);
    std::set<std::pair<std::string, std::size_t>> entered;
    while (!stack.empty()) {
      const auto [name, expanded] = stack.back();
      stack.pop_back();
      const std::size_t use = use_index(name);
      Vertex& current = vertices_.at(name.layer);
      if (!current.outputs[use].empty()) continue;
      const InboundNode& node = current.entry->uses[use];
      if (expanded) {
        current.outputs[use] = current.entry->layer.connect(symbols(sources(node)), arguments(node));
        continue;
      }
      if (!entered.emplace(name.layer, use).second) reject("the layer {} depends on its own output", name.layer);
      stack.emplace_back(name, true);
      for (const TensorName& source : sources(node)) stack.emplace_back(source, false);
    }
    return symbols(outputs_);
  }

 private:
  struct Vertex {
    const GraphEntry* entry;
    std::vector<Symbols> outputs;  // For each use; empty until it is connected.
    std::int64_t first_use = 0;
  };

  static Arguments arguments(const InboundNode& node) {
    Arguments arguments{.values = node.values};
    for (const auto& [keyword, name] : node.keywords) arguments.keywords.push_back(keyword);
    if (const Config* training = node.values.find("training")) arguments.training = training->as_bool();
    arguments.values.erase("training");
    return arguments;
  }

  // Keras 2 counts the uses of most nested models from 1; since each use is named somewhere, the least number tells.
  // Keras 3 counts from 1 only in "output_layers", and only for a functional model.
  void count_uses_from_zero(const std::vector<GraphEntry>& entries) {
    std::vector<TensorName> names = outputs_;
    bool keras3_form = false;
    for (const GraphEntry& entry : entries) {
      for (const InboundNode& node : entry.uses) {
        keras3_form = keras3_form || node.keras3_form;
        for (const TensorName& name : sources(node)) names.push_back(name);
      }
    }
    if (keras3_form) {
      for (TensorName& name : outputs_) {
        const Layer& layer = vertex(name).entry->layer;
        if (layer && layer.class_name() == "Functional" && name.use > 0) --name.use;
      }
      return;
    }
    for (auto& [name, each] : vertices_) each.first_use = each.entry->layer && Model::from_layer(each.entry->layer);
    for (const TensorName& name : names) {
      if (name.use == 0 && vertices_.contains(name.layer)) vertices_.at(name.layer).first_use = 0;
    }
  }

  const Vertex& vertex(const TensorName& name) const {
    const auto found = vertices_.find(name.layer);
    if (found == vertices_.end()) reject("the graph refers to a layer {}, which is not there", name.layer);
    return found->second;
  }

  std::size_t use_index(const TensorName& name) const {
    const Vertex& source = vertex(name);
    if (source.outputs.size() == 1) return 0;  // Early Keras 3 also counted a layer's uses in other models.
    if (name.use < source.first_use || name.use - source.first_use >= std::ssize(source.outputs)) {
      reject("the graph refers to use {} of {}, which has {}", name.use, name.layer, source.outputs.size());
    }
    return name.use - source.first_use;
  }

  Symbols symbols(const std::vector<TensorName>& names) const {
    Symbols found;
    for (const TensorName& name : names) {
      const Symbols& outputs = vertex(name).outputs[use_index(name)];
      if (name.output < 0 || name.output >= std::ssize(outputs)) {
        reject("the graph refers to output {} of {}, which has {}", name.output, name.layer, outputs.size());
      }
      found.push_back(outputs[name.output]);
    }
    return found;
  }

  std::map<std::string, Vertex> vertices_;
  std::vector<TensorName> inputs_, outputs_;
};

}  // namespace

std::set<std::string> needed_operations(const std::vector<GraphEntry>& entries, const Config& outputs) {
  const auto operations = operations_by_name(entries);
  std::vector<TensorName> wanted = tensor_names(outputs);
  const auto want_sources = [&](const GraphEntry& entry) {
    for (const InboundNode& use : entry.uses) std::ranges::copy(sources(use), std::back_inserter(wanted));
  };
  for (const GraphEntry& entry : entries) {
    if (!entry.operation) want_sources(entry);
  }
  std::set<std::string> needed;
  while (!wanted.empty()) {
    const auto operation = operations.find(wanted.back().layer);
    wanted.pop_back();
    if (operation != operations.end() && needed.insert(operation->first).second) want_sources(*operation->second);
  }
  return needed;
}

Model connect_graph(const std::vector<GraphEntry>& entries, const Config& options, const ModelOptions& model_options) {
  GraphConnector connector(entries, options);
  const Symbols inputs = connector.inputs();
  return {inputs, connector.outputs(), model_options};
}

}  // namespace kerata::formats
