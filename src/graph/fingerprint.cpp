#include <ranges>
#include <unordered_map>

#include "core/random.h"
#include "graph/transform.h"

namespace kerata::graph {
namespace {

class Hasher {
 public:
  std::uint64_t hash() const { return hash_; }

  template <class... Parts>
  void add_all(const Parts&... parts) {
    (add(parts), ...);
  }

  template <class T>
    requires std::is_integral_v<T> || std::is_enum_v<T>
  void add(T number) {
    hash_ = hash_combine(hash_, static_cast<std::uint64_t>(number));
  }
  template <std::ranges::range Range>
  void add(const Range& items) {
    add(std::ranges::distance(items));
    for (const auto& item : items) add(item);
  }
  void add(std::monostate) {}
  void add(const Array& array) { add(array.bytes()); }
  void add(const SliceSpec& spec) { add_all(spec.start, spec.limit, spec.stride); }
  void add(const PadSpec& spec) { add_all(spec.low, spec.high, spec.interior); }
  void add(const ReduceSpec& spec) { add_all(spec.reduction, spec.axes); }
  void add(const PoolSpec& spec) { add_all(spec.reduction, spec.window, spec.stride, spec.pad_low, spec.pad_high); }
  void add(const DotSpec& spec) { add_all(spec.transpose_lhs, spec.transpose_rhs); }
  void add(const ConvSpec& spec) { add_all(spec.stride, spec.dilation, spec.pad_low, spec.pad_high, spec.groups); }
  void add(const ScanSpec& spec) {
    add_all(fingerprint(*spec.body), spec.length, spec.carries, spec.inputs, spec.reverse);
  }

 private:
  std::uint64_t hash_ = 0;
};

}  // namespace

std::uint64_t fingerprint_without_operands(const Node& node) {
  Hasher hasher;
  hasher.add_all(node.op, node.dtype(), node.shape());
  std::visit([&](const auto& attributes) { hasher.add(attributes); }, node.attributes);
  return hasher.hash();
}

std::uint64_t fingerprint(const Graph& graph) {
  Values roots = graph.parameters;
  roots.insert(roots.end(), graph.results.begin(), graph.results.end());
  std::unordered_map<const Node*, std::size_t> numbers;
  Hasher hasher;
  for (const Value& value : topological_order(roots)) {
    numbers.emplace(value.get(), numbers.size());
    hasher.add_all(fingerprint_without_operands(*value), value->operands.size());
    for (const Value& operand : value->operands) hasher.add(numbers.at(operand.get()));
  }
  hasher.add(graph.parameters.size());
  for (const Value& result : graph.results) hasher.add(numbers.at(result.get()));
  return hasher.hash();
}

}  // namespace kerata::graph
