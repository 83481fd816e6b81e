#include <cstring>

#include "backends/remote/protocol/graph_codec.h"
#include "backends/remote/protocol/messages.h"
#include "core/format.h"
#include "core/stored_arrays.h"
#include "graph/ops.h"

namespace kerata::backends::remote {
namespace {

using graph::Op;

// Far beyond any model, and low enough for the compilers, which add up all the sizes.
constexpr int kMostListed = 1 << 16;  // One byte of a message, but a thousand of a compiler's memory.
constexpr int kMostScans = 1024;
constexpr int kMostNestedScans = 8;
constexpr std::uint64_t kMostBytesInAll = std::uint64_t{1} << 56;

Op decode_op(std::string_view name) {
  if (const auto op = graph::op_named(name)) return *op;
  reject("there is no op \"{:.40}\"", name);
}

Array decode_constant(const graph::Type& type, const std::string& bytes) {
  if (std::ssize(bytes) != type.bytes()) reject("{} is {} bytes, not {}", type, type.bytes(), bytes.size());
  Array array = Array::uninitialized(type.shape, type.dtype);
  std::memcpy(array.mutable_bytes().data(), bytes.data(), bytes.size());
  check_elements(array);
  return array;
}

class GraphDecoder {
 public:
  explicit GraphDecoder(std::uint64_t most_bytes) : most_bytes_(most_bytes) {}

  graph::Graph decode(const wire::Graph& encoded, int nesting) {
    if (nesting > kMostNestedScans) reject("scans are nested more than {} deep", kMostNestedScans);
    graph::Graph decoded;
    std::vector<Made> made;
    for (const wire::Node& node : encoded.nodes()) {
      try {
        const Op op = decode_op(node.op());
        if (op == Op::Parameter && made.size() > decoded.parameters.size()) reject("parameters must come first");
        made.push_back(decode_node(op, node, made, nesting));
        if (op == Op::Parameter) decoded.parameters.push_back(made.back().values[0]);
      } catch (const InputError& error) {
        reject("node {} ({:.40}): {}", made.size(), node.op(), error.what());
      }
    }
    count_listed(encoded.results_size());
    for (const std::uint32_t number : encoded.results()) decoded.results.push_back(value_of(made, number));
    return decoded;
  }

 private:
  struct Made {
    graph::Values values;  // A scan's results, or else one.
    bool is_scan = false;
  };

  static const Made& earlier(const std::vector<Made>& made, std::uint32_t number) {
    if (number >= made.size()) reject("node {} is used before it is defined", number);
    return made[number];
  }

  static const graph::Value& value_of(const std::vector<Made>& made, std::uint32_t number) {
    if (earlier(made, number).is_scan) reject("node {} is a scan, which only a result may read", number);
    return made[number].values[0];
  }

  Made decode_node(Op op, const wire::Node& node, const std::vector<Made>& made, int nesting) {
    const graph::Type type = decode_type(node.type());
    Made next{.is_scan = has_trait(op, graph::kSeveralResults)};
    std::vector<graph::Sizes> lists;
    for (const auto& list : node.attributes()) lists.emplace_back(list.numbers().begin(), list.numbers().end());
    graph::Attributes attributes = with_field_lists(blank_attributes(op), lists);
    if (op == Op::Constant) attributes = decode_constant(type, node.constant());
    if (op == Op::Result) {
      if (node.operands_size() != 1) reject("it takes 1 operand(s), not {}", node.operands_size());
      const Made& loop = earlier(made, node.operands(0));
      const int place = std::get<int>(attributes);
      if (!loop.is_scan || place >= std::ssize(loop.values)) reject("its operand has no result {}", place);
      next.values = {loop.values[place]};
    } else {
      graph::Values operands;
      graph::Bodies bodies;
      if (op == Op::Concatenate || op == Op::Scan) count_listed(node.operands_size());
      if (op == Op::Scan && ++scans_ > kMostScans) reject("the graph has more than {} scans", kMostScans);
      for (const std::uint32_t number : node.operands()) operands.push_back(value_of(made, number));
      for (const auto& body : node.bodies())
        bodies.push_back(std::make_shared<graph::Graph>(decode(body, nesting + 1)));
      const graph::Value value = make(op, operands, attributes, type, bodies);
      next.values = next.is_scan ? results_of(value) : graph::Values{value};
    }
    if (!next.is_scan && next.values[0]->type != type) reject("it gives {}, not {}", next.values[0]->type, type);
    for (const graph::Value& value : next.values) count_bytes(value->type);
    return next;
  }

  void count_listed(int count) {
    listed_ += count;
    if (listed_ > kMostListed) {
      reject("the graph has more than {} results, and operands of scans and concatenations", kMostListed);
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
  std::int64_t listed_ = 0;
  int scans_ = 0;
};

}  // namespace

graph::Graph decode_graph(std::string_view bytes, std::uint64_t most_bytes) {
  wire::Graph encoded;
  if (!encoded.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) reject("the graph cannot be parsed");
  return GraphDecoder(most_bytes).decode(encoded, 0);
}

}  // namespace kerata::backends::remote
