// What a worker does with a graph before a backend sees it.

#include <random>

#include "backends/remote/protocol/graph_codec.h"
#include "backends/remote/protocol/messages.h"
#include "backends/remote/server/depth_limits.h"
#include "fuzz/fuzz.h"
#include "graph/identity.h"
#include "graph/transform.h"

// Only libFuzzer defines it, and only libFuzzer calls the function that uses it.
extern "C" [[gnu::weak]] std::size_t LLVMFuzzerMutate(std::uint8_t* bytes, std::size_t size, std::size_t room);

namespace {

namespace graph = kerata::graph;
namespace remote = kerata::backends::remote;
using kerata::test::require;

// Backends rely on this, and the folding rules make some nodes without asking a shape rule.
bool obeys_shape_rules(const graph::Graph& simplified) try {
  return signature(remote::decode_graph(remote::encode_graph(simplified), UINT64_MAX)) == signature(simplified);
} catch (const kerata::InputError&) {
  return false;
}

// Changes a node, or adds one as a result, from parts that the graph already has.
void edit_a_node(remote::wire::Graph& encoded, std::minstd_rand& random) {
  if (encoded.nodes().empty()) return;
  const auto below = [&](int count) { return static_cast<int>(random() % count); };
  int number = below(encoded.nodes_size());
  if (const int bodies = encoded.nodes(number).bodies_size(); bodies > 0 && below(2) == 0) {
    return edit_a_node(*encoded.mutable_nodes(number)->mutable_bodies(below(bodies)), random);
  }
  if (below(2) == 0) {
    *encoded.add_nodes() = encoded.nodes(number);
    number = encoded.nodes_size() - 1;
    encoded.add_results(number);
  }
  remote::wire::Node& node = *encoded.mutable_nodes(number);
  const auto change_one = [&](auto& numbers, int value) {
    if (!numbers.empty()) numbers[below(numbers.size())] = value;
  };
  const int size = below(8) == 0 ? INT32_MAX : below(5);
  const remote::wire::Node other = encoded.nodes(below(encoded.nodes_size()));
  switch (below(8)) {
    case 0: node.set_op(to_string(graph::kAllOps[below(std::size(graph::kAllOps))])); break;
    case 1: *node.mutable_type() = other.type(); break;
    case 2: change_one(*node.mutable_type()->mutable_shape(), size); break;
    case 3: change_one(*node.mutable_operands(), below(number + 1)); break;
    case 4: node.mutable_type()->set_dtype(to_string(kerata::kAllDTypes[below(kerata::kAllDTypes.size())])); break;
    case 5:  // Another kind of node around the same operands and bodies.
      node.set_op(other.op());
      *node.mutable_attributes() = other.attributes();
      break;
    case 6:
      if (below(2) == 0) node.clear_bodies();
      node.mutable_bodies()->MergeFrom(other.bodies());
      break;
    default:
      if (node.attributes().empty()) break;
      change_one(*node.mutable_attributes(below(node.attributes_size()))->mutable_numbers(), size);
  }
}

}  // namespace

// Changed bytes seldom make a graph that is accepted, so simplify() would see little but the seeds.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* bytes, std::size_t size, std::size_t room, unsigned seed) {
  std::minstd_rand random(seed);
  remote::wire::Graph encoded;
  if (random() % 4 != 0 && encoded.ParseFromArray(bytes, static_cast<int>(size))) {
    edit_a_node(encoded, random);
    if (encoded.SerializeToArray(bytes, static_cast<int>(room))) return encoded.ByteSizeLong();
  }
  return LLVMFuzzerMutate(bytes, size, room);
}

void fuzz(std::string_view input) {
  const graph::Graph decoded = remote::decode_graph(input, std::uint64_t{1} << 40);
  const graph::Graph simplified = simplify(decoded);
  remote::check_depth(simplified);
  const graph::Graph inlined = simplify(simplified, [](const graph::Node&) { return false; });
  require(!contains(inlined, [](const graph::Node& node) { return node.op == graph::Op::Composite; }));
  for (const graph::Graph& each : {simplified, inlined}) {
    require(each.parameters == decoded.parameters);
    require(types_of(each.results) == types_of(decoded.results));
    require(obeys_shape_rules(each));
  }
}
