#include "graph/identity.h"

#include <unordered_map>

#include "core/scratch_memory.h"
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

void append_graph(const Graph& graph, std::string& bytes) {
  ScratchMemory scratch;
  std::pmr::unordered_map<const Node*, std::size_t> numbers(&scratch);
  const auto append_numbers = [&](const Values& values) {
    append_signature(values.size(), bytes);
    for (const Value& value : values) append_signature(numbers.at(value.get()), bytes);
  };
  const Values order = nodes_of(graph);
  append_signature(order.size(), bytes);
  for (const Value& value : order) {
    numbers.emplace(value.get(), numbers.size());
    append_signature(*value, bytes);
    append_numbers(value->operands);
    append_signature(value->bodies.size(), bytes);
    for (const Body& body : value->bodies) append_graph(*body, bytes);
  }
  append_numbers(graph.parameters);
  append_numbers(graph.results);
}

}  // namespace

void append_signature(std::uint64_t number, std::string& bytes) {
  for (; number >= 0x80; number >>= 7) bytes.push_back(static_cast<char>(number | 0x80));
  bytes.push_back(static_cast<char>(number));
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

std::string signature(const Graph& graph) {
  std::string bytes;
  append_graph(graph, bytes);
  return bytes;
}

}  // namespace kerata::graph
