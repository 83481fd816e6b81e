#include "graph/freeze.h"
#include <algorithm>
#include <cmath>
#include "graph/fold.h"
#include "graph/identity.h"
#include "graph/ops.h"
#include "graph/rebuild.h"
#include "graph/transform.h"

namespace kerata::graph {
namespace {

// Which nodes follow from constants alone.
class FixedNodes {
 public:
  explicit FixedNodes(const NodeSet& varying) : varying_(varying) {}

  // A graph's own nodes are asked about operands first, so this goes only as deep as those that a rule has made.
  bool contains(const Value& value) {
    if (const bool* known = known_.find(*value)) return *known;
    const bool is_fixed = !varying_.contains(*value) && value->op != Op::Parameter && value->op != Op::ReplicaId &&
                          !is_collective(value->op) && !may_never_end(*value) &&
                          std::ranges::all_of(value->operands, [&](const Value& x) { return contains(x); });
    return known_[*value] = is_fixed;
  }

 private:
  const NodeSet& varying_;
  NodeMap<bool> known_;
};

// A product with fixed weights, plus a bias.
struct AffineProduct {
  static bool describes(const Node& node) {
    if (node.op == Op::Dot) return node.shape().rank() == 2;
    return node.op == Op::Conv || (node.op == Op::ConvInputGrad && node.get<ConvSpec>().groups == 1);
  }

  std::int64_t columns() const { return product->shape()[-1]; }

  // `row` has an element for each column.
  void apply(Op op, const Value& row) {
    if (op == Op::Add || op == Op::Subtract) {
      bias = bias ? binary(op, bias, row) : op == Op::Add ? row : -row;
      return;
    }
    const Value& weights = product->operands[1];
    const bool is_transposed = product->op == Op::Dot ? product->get<DotSpec>().transpose_rhs : product->op != Op::Conv;
    const Value spread = broadcast(row, weights->shape(), {weights->shape().resolve(is_transposed ? -2 : -1)});
    product = with_operands(product, {product->operands[0], binary(op, weights, spread)});
    if (bias) bias = binary(op, bias, row);
  }

  Value value(const Shape& shape) const {
    const Shape& own = product->shape();
    return reshape(bias ? product + broadcast(bias, own, {own.rank() - 1}) : product, shape);
  }

  Value product, bias{};
};

class ScaleFolder {
 public:
  ScaleFolder(const Values& roots, FixedNodes& fixed) : fixed_(fixed) {
    for (const Value& root : roots) ++reads_[*root];
    for (const Value& node : topological_order(roots)) {
      for (const Value& operand : node->operands) ++reads_[*operand];
    }
  }

  Value rewritten(const Value& old, Values operands) {
    Value node = with_operands(old, std::move(operands));
    if (fixed_.contains(node)) return node;
    if (node->op == Op::Select) return as_minimum(node);
    if (node->op == Op::Maximum && node->operands[0]->op == Op::Maximum && splat_value(node->operands[1]) &&
        splat_value(node->operands[1]) == splat_value(node->operands[0]->operands[1])) {
      return node->operands[0];  // A second ReLU.
    }
    const std::optional<AffineProduct> affine = as_affine_product(*old, node);
    if (!affine) return node->op == Op::Reshape && node != old ? fold(node) : node;
    return (affine_[*old] = *affine).value(old->shape());
  }

 private:
  // A capped ReLU is traced as a choice, for the sake of its gradient.
  static Value as_minimum(const Value& choice) {
    const Value &test = choice->operands[0], &cap = choice->operands[1], &x = choice->operands[2];
    const bool caps = test->op == Op::LessEqual && test->operands[1] == x && x->dtype() == DType::Float32 &&
                      splat_value(cap) && splat_value(cap) == splat_value(test->operands[0]);
    return caps ? binary(Op::Minimum, x, cap) : choice;
  }

  static Value with_input_scale_in_weights(const Value& product) {
    constexpr double kMostScale = 1e6;  // The weights stay far from the ends of their range.
    const Value &input = product->operands[0], &weights = product->operands[1];
    const Value& scaled = input->op == Op::Reshape ? input->operands[0] : input;
    if (scaled->op != Op::Multiply && scaled->op != Op::Divide) return product;
    const double size = std::abs(splat_value(scaled->operands[1]).value_or(0));
    if (!(size >= 1 / kMostScale && size <= kMostScale)) return product;
    const Value scale = broadcast(reshape(repeated_row(scaled->operands[1], 1), {}), weights->shape(), {});
    return with_operands(product, {reshape(scaled->operands[0], input->shape()), binary(scaled->op, weights, scale)});
  }

  std::optional<AffineProduct> as_affine_product(const Node& old, const Value& node) {
    if (AffineProduct::describes(*node)) {
      if (!fixed_.contains(node->operands[1]) || node->type.bytes() == 0) return std::nullopt;
      const Value scaled = with_input_scale_in_weights(node);
      return AffineProduct{fixed_.contains(scaled->operands[1]) ? scaled : node};
    }
    const bool commutes = node->op == Op::Add || node->op == Op::Multiply;
    if (!commutes && node->op != Op::Subtract && node->op != Op::Divide && node->op != Op::Reshape) return std::nullopt;
    for (std::size_t side = 0; side < (commutes ? 2 : 1); ++side) {
      const AffineProduct* before = affine_.find(*old.operands[side]);
      if (before == nullptr || reads_.at(*old.operands[side]) > 1) continue;
      if (node->op == Op::Reshape) return *before;
      const Shape columns{before->columns()};
      const Value row = repeated_row(node->operands[1 - side], columns[0]);
      // Infinite weights would make NaN where the quotient is only infinite.
      if (!row || !fixed_.contains(row) || (node->op == Op::Divide && splat_value(row).value_or(0) == 0)) continue;
      AffineProduct after = *before;
      after.apply(node->op,
                  row->shape().elements() == 1 ? broadcast(reshape(row, {}), columns, {}) : reshape(row, columns));
      return after;
    }
    return std::nullopt;
  }

  FixedNodes& fixed_;
  NodeMap<int> reads_;
  NodeMap<AffineProduct> affine_;  // What the old nodes amount to.
};

// Whether storing it would take much more memory than what it is computed from.
bool is_better_computed(const Value& value, NodeMap<std::int64_t>& source_bytes) {
  constexpr std::int64_t kSmallBytes = 64 << 10;
  const Node* seen = value.get();
  while (has_trait(seen->op, kView) && seen->op != Op::Broadcast) seen = seen->operands[0].get();
  return seen->op == Op::Broadcast || seen->op == Op::Iota || has_trait(value->op, kSeveralResults) ||
         value->type.bytes() > kSmallBytes + 4 * source_bytes.at(*value);
}

// The fixed nodes that the rest of the graph reads, or the nearest below those that are worth storing.
Values nodes_to_store(const Values& roots, FixedNodes& fixed) {
  const Values order = topological_order(roots);
  NodeMap<std::int64_t> source_bytes;  // Of the largest constant below.
  for (const Value& node : order) {
    std::int64_t& bytes = source_bytes[*node] = node->op == Op::Constant ? node->type.bytes() : 0;
    for (const Value& operand : node->operands) bytes = std::max(bytes, source_bytes.at(*operand));
    fixed.contains(node);
  }
  NodeSet is_read, is_weight;
  for (const Value& root : roots) is_read.insert(*root);
  Values stored;
  for (auto next = order.rbegin(); next != order.rend(); ++next) {
    const Value& node = *next;
    if (!is_read.contains(*node) || node->op == Op::Constant) continue;
    if (fixed.contains(node) && (is_weight.contains(*node) || !is_better_computed(node, source_bytes))) {
      stored.push_back(node);
      continue;
    }
    for (const Value& operand : node->operands) is_read.insert(*operand);
    if (AffineProduct::describes(*node)) is_weight.insert(*node->operands[1]);
  }
  return stored;
}

std::string key_of(const Value& expression) {
  std::string key;
  NodeMap<std::uint64_t> numbers;
  for (std::uint64_t count = 0; const Value& node : topological_order({expression})) {
    numbers[*node] = count++;
    append_signature_by_address(*node, key);
    append_signature(node->operands.size(), key);
    for (const Value& operand : node->operands) append_signature(numbers.at(*operand), key);
    for (const Body& body : node->bodies) key += signature(*body);
  }
  return key;
}

}  // namespace

Value repeated_row(const Value& value, std::int64_t width) {
  const std::int64_t elements = value->shape().elements();
  if (value->op == Op::Reshape) return repeated_row(value->operands[0], width);
  if (value->op == Op::Broadcast) {
    const Value& x = value->operands[0];
    const Axes& axes = value->get<Axes>();
    const auto first = std::ranges::find_if(axes, [&](int axis) { return value->shape()[axis] > 1; });
    if (first == axes.end() || value->shape().slice(*first).elements() == x->shape().elements()) {
      if (Value row = repeated_row(x, width)) return row;
    }
  }
  return elements == width || elements == 1 ? value : nullptr;
}

Graph prepare_to_freeze(const Graph& graph) {
  const Graph simple = simplify(graph);
  const auto stays = [](const Node& node) { return node.op != Op::Call; };
  return simplify({simple.parameters, inline_calls(simple.results, stays)},
                  [](const Node& node) { return node.get<CompositeSpec>().name != "batch_normalization"; });
}

Graph Freezer::freeze(const Graph& graph, const NodeSet& varying) {
  FixedNodes fixed(varying);
  ScaleFolder folder(graph.results, fixed);
  const Values folded = rebuild(graph.results, {}, [&](const Value& old, Values operands) {
    return Values{folder.rewritten(old, std::move(operands))};
  });
  const Values stored = nodes_to_store(folded, fixed);
  return {graph.parameters, substitute(folded, stored, computed(stored))};
}

Values Freezer::computed(const Values& expressions) {
  std::vector<Computed*> entries, missing;
  Graph wanted;
  for (const Value& expression : expressions) {
    const auto [entry, is_new] = known_.try_emplace(key_of(expression), Computed{expression, {}});
    entries.push_back(&entry->second);
    if (!is_new) continue;
    if (expression->op == Op::Reshape && expression->operands[0]->op == Op::Constant) {
      entry->second.array = expression->operands[0]->get<Array>().reshape(expression->shape());
    } else {
      missing.push_back(&entry->second);
      wanted.results.push_back(expression);
    }
  }
  const Arrays arrays = missing.empty() ? Arrays() : evaluate_(wanted);
  for (std::size_t i = 0; i < missing.size(); ++i) missing[i]->array = arrays[i];
  Values constants;
  for (const Computed* entry : entries) constants.push_back(constant(entry->array));
  return constants;
}

}  // namespace kerata::graph
