#include <unordered_map>

#include "backends/remote/protocol/graph_codec.h"
#include "backends/remote/protocol/messages.h"

namespace kerata::backends::remote {
namespace {

void write_graph(const graph::Graph& graph, wire::Graph& out) {
  std::unordered_map<const graph::Node*, std::uint32_t> numbers;
  for (const graph::Value& value : graph::nodes_of(graph)) {
    numbers.emplace(value.get(), out.nodes_size());
    wire::Node& node = *out.add_nodes();
    node.set_op(std::string(to_string(value->op)));
    encode_type(value->type, *node.mutable_type());
    for (const graph::Value& operand : value->operands) node.add_operands(numbers.at(operand.get()));
    for (const graph::Sizes& list : graph::field_lists(value->attributes)) {
      node.add_attributes()->mutable_numbers()->Add(list.begin(), list.end());
    }
    if (const auto* array = std::get_if<Array>(&value->attributes)) {
      node.set_constant(array->bytes().data(), array->bytes().size());
    }
    for (const graph::Body& body : value->bodies) write_graph(*body, *node.add_bodies());
  }
  for (const graph::Value& result : graph.results) out.add_results(numbers.at(result.get()));
}

}  // namespace

std::string encode_graph(const graph::Graph& graph) {
  wire::Graph encoded;
  write_graph(graph, encoded);
  return encoded.SerializeAsString();
}

}  // namespace kerata::backends::remote
