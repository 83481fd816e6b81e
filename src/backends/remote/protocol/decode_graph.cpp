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
  for (int op = 0; op <= static_cast<int>(Op::StopGradient); ++op) {
    if (to_string(static_cast<Op>(op)) == name) return static_cast<Op>(op);
  }
  reject("there is no op \"{:.40}\"", name);
}

// Gives a node's attributes one after another. Numbers fit 32 bits, so that no shape rule overflows.
class AttributeReader {
 public:
  explicit AttributeReader(const wire::Node& node) : node_(node) {}

  graph::Sizes sizes() {
    if (next_ == node_.attributes_size()) reject("attribute {} is missing", next_);
    const auto& numbers = node_.attributes(next_++).numbers();
    for (const std::int64_t number : numbers) {
      if (number < 0 || number > INT32_MAX) reject("an attribute is {}, not from 0 to {}", number, INT32_MAX);
    }
    return {numbers.begin(), numbers.end()};
  }
  Axes axes() {
    const graph::Sizes all = sizes();
    return {all.begin(), all.end()};
  }
  int number() { return static_cast<int>(exactly(1)[0]); }
  bool flag() { return number() != 0; }
  graph::HeightWidth pair() {
    const graph::Sizes both = exactly(2);
    return {both[0], both[1]};
  }
  graph::Reduction reduction() {
    const int kind = number();
    if (kind > static_cast<int>(graph::Reduction::Min)) reject("there is no reduction {}", kind);
    return static_cast<graph::Reduction>(kind);
  }
  graph::PoolSpec pool() { return {reduction(), pair(), pair(), pair(), pair()}; }
  graph::ConvSpec conv() { return {pair(), pair(), pair(), pair(), number()}; }

  void expect_end() const {
    if (next_ != node_.attributes_size()) reject("it takes {} attributes, not {}", next_, node_.attributes_size());
  }

 private:
  graph::Sizes exactly(std::size_t count) {
    graph::Sizes all = sizes();
    if (all.size() != count) reject("attribute {} must be {} number(s), but is {}", next_ - 1, count, all.size());
    return all;
  }

  const wire::Node& node_;
  int next_ = 0;
};

void expect_operand_count(Op op, std::size_t count) {
  if (op == Op::Concatenate || op == Op::Scan) return;
  std::size_t wanted = op <= Op::ReplicaId ? 0 : graph::is_binary(op) || graph::is_comparison(op) ? 2 : 1;
  switch (op) {
    case Op::DynamicUpdateSlice:
    case Op::Gather:
    case Op::ScatterAdd:
    case Op::MaxPoolGrad:
    case Op::Dot:
    case Op::Conv:
    case Op::ConvInputGrad:
    case Op::ConvKernelGrad: wanted = 2; break;
    case Op::Select: wanted = 3; break;
    default: break;
  }
  const bool starts_follow = op == Op::DynamicSlice || op == Op::DynamicUpdateSlice;
  if (starts_follow ? count < wanted : count != wanted) reject("it takes {} operand(s), not {}", wanted, count);
}

Array decode_constant(const graph::Type& type, const std::string& bytes) {
  if (std::ssize(bytes) != type.bytes()) reject("{} is {} bytes, not {}", type, type.bytes(), bytes.size());
  Array array = Array::uninitialized(type.shape, type.dtype);
  std::memcpy(array.mutable_bytes().data(), bytes.data(), bytes.size());
  check_elements(array);
  return array;
}

// Any op but Scan and Result.
graph::Value build_node(Op op, const graph::Type& type, const graph::Values& in, const wire::Node& node,
                        AttributeReader& read) {
  if (graph::is_unary(op)) return graph::unary(op, in[0]);
  if (graph::is_binary(op) || graph::is_comparison(op)) return graph::binary(op, in[0], in[1]);
  switch (op) {
    case Op::Parameter: return graph::parameter(type);
    case Op::Constant: return graph::constant(decode_constant(type, node.constant()));
    case Op::Iota: return graph::iota(type, read.number());
    case Op::ReplicaId: return graph::replica_id();
    case Op::Select: return graph::select(in[0], in[1], in[2]);
    case Op::Convert: return graph::convert(in[0], type.dtype);
    case Op::Broadcast: return graph::broadcast(in[0], type.shape, read.axes());
    case Op::Reshape: return graph::reshape(in[0], type.shape);
    case Op::Transpose: return graph::transpose(in[0], read.axes());
    case Op::Reverse: return graph::reverse(in[0], read.axes());
    case Op::Slice: return graph::slice(in[0], {read.sizes(), read.sizes(), read.sizes()});
    case Op::Pad: return graph::pad(in[0], {read.sizes(), read.sizes(), read.sizes()});
    case Op::DynamicSlice: return graph::dynamic_slice(in[0], {in.begin() + 1, in.end()}, type.shape);
    case Op::DynamicUpdateSlice: return graph::dynamic_update_slice(in[0], in[1], {in.begin() + 2, in.end()});
    case Op::Concatenate: return graph::concatenate(in, read.number());
    case Op::Gather: return graph::gather(in[0], in[1]);
    case Op::ScatterAdd: return graph::scatter_add(in[0], in[1], type.shape[0]);
    case Op::Reduce: {
      const graph::Reduction reduction = read.reduction();
      return graph::reduce(in[0], reduction, read.axes());
    }
    case Op::ReduceWindow: return graph::reduce_window(in[0], read.pool());
    case Op::MaxPoolGrad: {
      const graph::PoolSpec spec = read.pool();
      if (spec.reduction != graph::Reduction::Max) reject("its window must take the maximum");
      return graph::max_pool_grad(in[0], in[1], spec);
    }
    case Op::Dot: return graph::dot(in[0], in[1], {read.flag(), read.flag()});
    case Op::Conv: return graph::conv(in[0], in[1], read.conv());
    case Op::ConvInputGrad: return graph::conv_input_grad(in[0], in[1], type.shape, read.conv());
    case Op::ConvKernelGrad: return graph::conv_kernel_grad(in[0], in[1], type.shape, read.conv());
    case Op::AllReduce: return graph::all_reduce(in[0]);
    default: reject("a simplified graph has no such op");
  }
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
    expect_operand_count(op, node.operands_size());
    const graph::Type type = decode_type(node.type());
    Made next{.is_scan = op == Op::Scan};
    graph::Values operands;
    if (op == Op::Concatenate || op == Op::Scan) count_listed(node.operands_size());
    if (op != Op::Result) {
      for (const std::uint32_t number : node.operands()) operands.push_back(value_of(made, number));
    }

    AttributeReader read(node);
    if (op == Op::Scan) {
      if (++scans_ > kMostScans) reject("the graph has more than {} scans", kMostScans);
      const auto body = std::make_shared<graph::Graph>(decode(node.body(), nesting + 1));
      const graph::ScanSpec spec{body, read.number(), read.number(), read.number(), read.flag()};
      if (std::max(spec.carries, spec.inputs) > std::ssize(operands)) reject("it has too few operands");
      next.values = graph::scan(operands, spec);
    } else if (op == Op::Result) {
      const Made& loop = earlier(made, node.operands(0));
      const int place = read.number();
      if (!loop.is_scan || place >= std::ssize(loop.values)) reject("its operand has no result {}", place);
      next.values = {loop.values[place]};
    } else {
      next.values = {build_node(op, type, operands, node, read)};
    }
    read.expect_end();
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
