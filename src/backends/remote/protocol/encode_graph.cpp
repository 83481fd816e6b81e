#include <ranges>
#include <unordered_map>

#include "backends/remote/protocol/graph_codec.h"
#include "backends/remote/protocol/messages.h"

namespace kerata::backends::remote {
namespace {

void write_graph(const graph::Graph& graph, wire::Graph& out);

struct AttributeWriter {
  template <class Field>
  void add(const Field& field) {
    wire::Node::List& list = *node.add_attributes();
    if constexpr (std::ranges::range<Field>) {
      for (const auto number : field) list.add_numbers(number);
    } else {
      list.add_numbers(static_cast<std::int64_t>(field));
    }
  }
  void add_all(const auto&... fields) { (add(fields), ...); }

  void operator()(std::monostate) {}
  void operator()(const Array& array) { node.set_constant(array.bytes().data(), array.bytes().size()); }
  void operator()(int number) { add(number); }
  void operator()(const Axes& axes) { add(axes); }
  void operator()(const graph::SliceSpec& spec) { add_all(spec.start, spec.limit, spec.stride); }
  void operator()(const graph::PadSpec& spec) { add_all(spec.low, spec.high, spec.interior); }
  void operator()(const graph::ReduceSpec& spec) { add_all(spec.reduction, spec.axes); }
  void operator()(const graph::DotSpec& spec) { add_all(spec.transpose_lhs, spec.transpose_rhs); }
  void operator()(const graph::PoolSpec& spec) {
    add_all(spec.reduction, spec.window, spec.stride, spec.pad_low, spec.pad_high);
  }
  void operator()(const graph::ConvSpec& spec) {
    add_all(spec.stride, spec.dilation, spec.pad_low, spec.pad_high, spec.groups);
  }
  void operator()(const graph::ScanSpec& spec) {
    write_graph(*spec.body, *node.mutable_body());
    add_all(spec.length, spec.carries, spec.inputs, spec.reverse);
  }

  wire::Node& node;
};

void write_graph(const graph::Graph& graph, wire::Graph& out) {
  graph::Values roots = graph.parameters;
  roots.insert(roots.end(), graph.results.begin(), graph.results.end());
  std::unordered_map<const graph::Node*, std::uint32_t> numbers;
  for (const graph::Value& value : graph::topological_order(roots)) {
    numbers.emplace(value.get(), out.nodes_size());
    wire::Node& node = *out.add_nodes();
    node.set_op(std::string(to_string(value->op)));
    encode_type(value->type, *node.mutable_type());
    for (const graph::Value& operand : value->operands) node.add_operands(numbers.at(operand.get()));
    std::visit(AttributeWriter{node}, value->attributes);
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
