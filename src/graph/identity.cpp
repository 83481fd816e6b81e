#include "graph/identity.h"

#include "graph/node_map.h"
#include "graph/reflection.h"

namespace kerata::graph {
namespace {

template <class Field>
void append_field(const Field& field, std::string& bytes) {
  if constexpr (ListField<Field>) {
    append_signature(field.size(), bytes);
    for (const auto item : field) append_field(item, bytes);
  } else {
    append_signature(static_cast<std::uint64_t>(field), bytes);
  }
}

void append_graph(const Graph& graph, const Values& order, std::string& bytes) {
  NodeMap<std::uint32_t> numbers;
  std::uint32_t count = 0;
  const auto append_numbers = [&](const Values& values) {
    append_signature(values.size(), bytes);
    for (const Value& value : values) append_signature(numbers.at(*value), bytes);
  };
  append_signature(order.size(), bytes);
  for (const Value& value : order) {
    numbers.insert(*value, count++);
    append_signature(*value, bytes);
    append_numbers(value->operands);
    append_signature(value->bodies.size(), bytes);
    for (const Body& body : value->bodies) append_graph(*body, nodes_of(*body), bytes);
  }
  append_numbers(graph.parameters);
  append_numbers(graph.results);
}

}  // namespace

void append_signature(std::uint64_t number, std::string& bytes) {
  for (; number >= 0x80; number >>= 7) bytes.push_back(static_cast<char>(number | 0x80));
  bytes.push_back(static_cast<char>(number));
}

bool is_large_constant(const Node& node) {
  constexpr std::int64_t kMostCompared = 1024;
  return node.op == Op::Constant && node.shape().elements() > kMostCompared;
}

void append_signature_by_address(const Node& node, std::string& bytes) {
  if (!is_large_constant(node)) return append_signature(node, bytes);
  append_field(node.op, bytes);
  append_field(node.dtype(), bytes);
  append_field(node.shape().sizes(), bytes);
  append_signature(reinterpret_cast<std::uintptr_t>(node.get<Array>().bytes().data()), bytes);
}

void append_signature(const Node& node, std::string& bytes) {
  append_field(node.op, bytes);
  append_field(node.dtype(), bytes);
  append_field(node.shape().sizes(), bytes);
  for_each_field(node.attributes, [&](const auto& field) { append_field(field, bytes); });
  if (const auto* array = std::get_if<Array>(&node.attributes)) {
    bytes.append(reinterpret_cast<const char*>(array->bytes().data()), array->bytes().size());
  }
}

std::string signature(const Graph& graph) { return signature(graph, nodes_of(graph)); }

std::string signature(const Graph& graph, const Values& nodes) {
  std::string bytes;
  bytes.reserve(16 * nodes.size());
  append_graph(graph, nodes, bytes);
  return bytes;
}

}  // namespace kerata::graph
