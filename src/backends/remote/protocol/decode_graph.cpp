#include <algorithm>
#include <cstring>

#include "backends/remote/protocol/graph_codec.h"
#include "backends/remote/protocol/messages.h"
#include "core/format.h"
#include "core/stored_arrays.h"

namespace kerata::backends::remote {
namespace {

using graph::Op;

// Far beyond any model, and low enough for the compilers, which add up all the sizes.
constexpr int kMostNesting = 32;
constexpr int kMostBodies = 1 << 16;
constexpr std::uint64_t kMostBytesInAll = std::uint64_t{1} << 56;
// An entry of a long list is one byte of a message, but a thousand of a compiler's memory. Each node pays for one.
constexpr int kMostUnpaidEntries = 1 << 16;
constexpr int kOperandsOfAShortList = 3;

Array decode_constant(const graph::Type& type, const std::string& bytes) {
  if (std::ssize(bytes) != type.bytes()) reject("{} is {} bytes, not {}", type, type.bytes(), bytes.size());
  Array array = Array::uninitialized(type.shape, type.dtype);
  std::memcpy(array.mutable_bytes().data(), bytes.data(), bytes.size());
  check_elements(array);
  return array;
}

graph::Attributes decode_attributes(Op op, const graph::Type& type, const wire::Node& node) {
  std::vector<graph::Sizes> lists;
  lists.reserve(node.attributes_size());
  for (const wire::Node::List& list : node.attributes())
    lists.emplace_back(list.numbers().begin(), list.numbers().end());
  graph::Attributes attributes = graph::with_field_lists(graph::blank_attributes(op), lists);
  if (auto* array = std::get_if<Array>(&attributes)) *array = decode_constant(type, node.constant());
  return attributes;
}

class GraphDecoder {
 public:
  explicit GraphDecoder(std::uint64_t most_bytes) : most_bytes_(most_bytes) {}

  graph::Graph decode(const wire::Graph& encoded, int nesting) {
    graph::Graph decoded;
    std::vector<Made> made;
    unpaid_entries_ -= encoded.nodes_size();
    for (const wire::Node& node : encoded.nodes()) {
      try {
        const std::optional<Op> op = graph::op_named(node.op());
        if (!op) reject("there is no op of that name");
        if (op == Op::Parameter && made.size() > decoded.parameters.size()) reject("parameters must come first");
        made.push_back(decode_node(*op, node, made, nesting));
        if (op == Op::Parameter) decoded.parameters.push_back(made.back().values[0]);
      } catch (const InputError& error) {
        reject("node {} ({:.40}): {}", made.size(), node.op(), error.what());
      }
    }
    count_entries(encoded.results_size());
    for (const std::uint32_t number : encoded.results()) decoded.results.push_back(value_of(made, number));
    return decoded;
  }

 private:
  struct Made {
    graph::Values values;
    bool has_several_results = false;  // The values are then those, and otherwise the node.
  };

  static const Made& earlier(const std::vector<Made>& made, std::uint32_t number) {
    if (number >= made.size()) reject("node {} is used before it is defined", number);
    return made[number];
  }

  static const graph::Value& value_of(const std::vector<Made>& made, std::uint32_t number) {
    const Made& found = earlier(made, number);
    if (found.has_several_results) reject("node {} has several results, which only a result may read", number);
    return found.values[0];
  }

  // make() would work out the types of all the results again, for each one.
  static graph::Value result_of(const std::vector<Made>& made, const wire::Node& node, int place) {
    if (node.operands_size() != 1 || node.bodies_size() != 0) reject("it takes 1 operand, and no body");
    const Made& source = earlier(made, node.operands(0));
    if (!source.has_several_results || place >= std::ssize(source.values))
      reject("its operand has no result {}", place);
    return source.values[place];
  }

  Made decode_node(Op op, const wire::Node& node, const std::vector<Made>& made, int nesting) {
    const graph::Type type = decode_type(node.type());
    graph::Attributes attributes = decode_attributes(op, type, node);
    graph::Value value;
    if (op == Op::Result) {
      value = result_of(made, node, std::get<int>(attributes));
    } else {
      graph::Bodies bodies = decode_bodies(op, node, nesting + 1);
      count_entries(std::max(node.operands_size() - kOperandsOfAShortList, 0));
      graph::Values operands;
      operands.reserve(node.operands_size());
      for (const std::uint32_t number : node.operands()) operands.push_back(value_of(made, number));
      value = graph::make(op, std::move(operands), std::move(attributes), type, std::move(bodies));
    }
    const bool has_several = has_trait(op, graph::kSeveralResults);
    if (!has_several && value->type != type) reject("it gives {}, not {}", value->type, type);
    Made next{has_several ? graph::results_of(value) : graph::Values{value}, has_several};
    for (const graph::Value& each : next.values) count_bytes(each->type);
    return next;
  }

  graph::Bodies decode_bodies(Op op, const wire::Node& node, int nesting) {
    if (op == Op::Composite && node.bodies_size() != 1) reject("it takes 1 body, not {}", node.bodies_size());
    graph::Bodies bodies;
    for (const wire::Graph& body : node.bodies()) {
      if (nesting > kMostNesting) reject("bodies are nested more than {} deep", kMostNesting);
      if (++bodies_ > kMostBodies) reject("the graph has more than {} bodies", kMostBodies);
      bodies.push_back(std::make_shared<graph::Graph>(decode(body, nesting)));
    }
    return bodies;
  }

  void count_entries(int count) {
    unpaid_entries_ += count;
    if (unpaid_entries_ > kMostUnpaidEntries) {
      reject("the graph lists over {} more results and operands than it has nodes", kMostUnpaidEntries);
    }
  }

  void count_bytes(const graph::Type& type) {
    const auto bytes = static_cast<std::uint64_t>(type.bytes());
    if (bytes > most_bytes_) {
      reject("{} needs {}, and a client may use {}", type, format_bytes(bytes), format_bytes(most_bytes_));
    }
    bytes_in_all_ += bytes;
    if (bytes_in_all_ > kMostBytesInAll) reject("the graph's values are too large for any memory");
  }

  std::uint64_t most_bytes_;
  std::uint64_t bytes_in_all_ = 0;
  std::int64_t unpaid_entries_ = 0;
  int bodies_ = 0;
};

}  // namespace

graph::Graph decode_graph(std::string_view bytes, std::uint64_t most_bytes) {
  wire::Graph encoded;
  if (!encoded.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    // Protobuf gives up at about 50 bodies within each other.
    reject("the graph cannot be parsed: it is damaged, or its bodies are nested more than {} deep", kMostNesting);
  }
  return GraphDecoder(most_bytes).decode(encoded, 0);
}

}  // namespace kerata::backends::remote
