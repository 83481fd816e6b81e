#include "graph/row_mixing.h"
#include "graph/node_map.h"

#include <algorithm>
#include <optional>

#include "graph/definition.h"
#include "graph/ops.h"
#include "graph/transform.h"

namespace kerata::graph {
namespace {

// How a value depends on the rows of the batch.
struct RowUse {
  enum Kind : std::uint8_t {
    Fixed,    // It is the same on every replica, whatever the padding.
    PerRow,   // One axis grows with the rows, and each place along it depends on one row alone.
    Partial,  // It is this replica's term of a sum over the real rows.
  };

  Kind kind = Fixed;
  int axis = 0;
  // Place i along the axis belongs to row i / run % rows. With 0 nothing changes along it, so any order fits.
  std::int64_t run = 0;
  bool zero_for_padding = false;

  bool operator==(const RowUse&) const = default;
};

using RowUses = std::vector<RowUse>;

// Empty where rows mix.
template <class T>
using Unmixed = std::optional<T>;

bool have_same_attributes(const Node& a, const Node& b) {
  if (a.op != Op::Slice) return a.attributes == b.attributes;
  const auto &first = a.get<SliceSpec>(), &second = b.get<SliceSpec>();
  return first.start == second.start && first.stride == second.stride;  // The limits show in the shapes.
}

bool is_zero_for_padding(const Node& node, const RowUses& in) {
  std::vector<bool> zero(in.size());
  for (std::size_t i = 0; i < in.size(); ++i) zero[i] = in[i].zero_for_padding || splat_value(node.operands[i]) == 0.0;
  const bool all_zero = std::ranges::count(zero, false) == 0;
  switch (node.op) {
    case Op::Multiply:
    case Op::And: return zero[0] || zero[1];
    case Op::Divide: return zero[0];
    case Op::Select: return zero[2] && (zero[0] || zero[1]);
    case Op::Negate:
    case Op::Abs:
    case Op::Sqrt:
    case Op::Convert:
    case Op::Add:
    case Op::Subtract:
    case Op::Maximum:
    case Op::Minimum:
    case Op::Or:
    case Op::NotEqual:
    case Op::Less: return all_zero;
    case Op::Reduce: return all_zero && node.operands[0]->shape().elements() > 0;
    default: return has_trait(node.op, kMoves) && all_zero;
  }
}

// Whether the sum of the node over the replicas is the node of its operands' sums.
bool is_linear_in_partial_sums(const Node& node, const RowUses& in) {
  const auto are_terms_from = [&](std::size_t first) {
    for (std::size_t i = first; i < in.size(); ++i) {
      if (in[i].kind != RowUse::Partial && splat_value(node.operands[i]) != 0.0) return false;
    }
    return true;
  };
  const auto is_fixed = [&](int operand) { return in[operand].kind == RowUse::Fixed; };
  switch (node.op) {
    case Op::Multiply: return is_fixed(0) || is_fixed(1);
    case Op::Divide: return is_fixed(1);
    case Op::Select: return is_fixed(0) && are_terms_from(1);
    case Op::Reduce: return node.get<ReduceSpec>().reduction == Reduction::Sum;
    case Op::Convert: return node.dtype() == DType::Float32;
    case Op::Negate:
    case Op::Add:
    case Op::Subtract: return are_terms_from(0);
    default: return has_trait(node.op, kMoves) && are_terms_from(0);
  }
}

// For a node that has no axis of rows, though an operand has.
bool sums_real_rows(const Node& node, const RowUses& in) {
  if (node.op == Op::Scatter) {
    return node.get<Combine>() == Combine::Add && splat_value(node.operands[0]) == 0.0 && in[2].zero_for_padding;
  }
  return node.op == Op::Reduce && node.get<ReduceSpec>().reduction == Reduction::Sum && in[0].zero_for_padding;
}

// For a node that has an axis of rows, as an operand has: whether each row stays in its place along it.
bool keeps_rows_apart(const Node& node, const RowUses& in, int axis) {
  const auto is_fixed = [&](int operand) { return in[operand].kind == RowUse::Fixed; };
  switch (node.op) {
    // Zeros in place of the padding would become infinite, which no factor of zero then keeps out of a sum.
    case Op::Log:
    case Op::Rsqrt:
    case Op::Power: return !in[0].zero_for_padding;
    case Op::Divide:
    case Op::Remainder: return !in[1].zero_for_padding;
    case Op::Gather:
      if (is_fixed(0)) return true;  // Each row's indices pick from a table that all rows share.
      break;
    case Op::Conv:
    case Op::ConvInputGrad:
      if (!is_fixed(1)) return false;
      break;
    default: break;
  }
  const auto is_independent_along = definition_of(node.op).is_independent_along;
  return is_independent_along != nullptr && is_independent_along(node, axis);
}

// The library's own gradients are those of their plain forms. A user's may be anything.
bool is_followed_whole(const Node& node) {
  return node.op == Op::Composite ? node.get<CompositeSpec>().name == kCustomGradient : node.op != Op::Call;
}

Values order_with_calls_inlined(Values& roots) {
  Values order = topological_order(roots);
  if (std::ranges::all_of(order, [](const Value& value) { return is_followed_whole(*value); })) return order;
  roots = inline_calls(roots, is_followed_whole);
  return topological_order(roots);
}

// That of the gradient of a loss, which leaves out the padding, with respect to a value of this use.
RowUse gradient_use(const RowUse& use) {
  if (use.kind == RowUse::PerRow) return {use.kind, use.axis, use.run, true};
  return {use.kind == RowUse::Fixed ? RowUse::Partial : RowUse::Fixed};
}

// Walks the two graphs side by side.
class RowFlow {
 public:
  RowFlow(std::int64_t first_rows, std::int64_t second_rows) : rows_(first_rows), other_rows_(second_rows) {}

  void assume(const Value& parameter, const RowUse& use) { uses_[*parameter] = use; }

  Unmixed<RowUses> follow(Values roots, Values twin_roots) {
    const Values order = order_with_calls_inlined(roots), twins = order_with_calls_inlined(twin_roots);
    if (order.size() != twins.size()) return {};
    for (std::size_t i = 0; i < order.size(); ++i) {
      const Node &node = *order[i], &twin = *twins[i];
      if (node.op != twin.op || node.operands.size() != twin.operands.size()) return {};
      if (uses_.contains(node)) continue;
      if (has_trait(node.op, kSeveralResults)) {
        const Unmixed<RowUses> results = uses_of_results(node, twin);
        if (!results) return {};
        results_[node] = *results;
        uses_[node] = {};
      } else if (const Unmixed<RowUse> use = use_of(node, twin)) {
        uses_[node] = *use;
      } else {
        return {};
      }
    }
    return uses_of(roots);
  }

 private:
  RowUses uses_of(const Values& values) const {
    RowUses uses;
    for (const Value& value : values) uses.push_back(uses_.at(*value));
    return uses;
  }

  // The axis that grows in step with the rows, or -1 if none grows.
  Unmixed<int> growing_axis(const Shape& shape, const Shape& twin) const {
    if (shape.rank() != twin.rank()) return {};
    int found = -1;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (shape[axis] == twin[axis]) continue;
      if (found >= 0 || shape[axis] % rows_ != 0 || shape[axis] / rows_ * other_rows_ != twin[axis]) return {};
      found = axis;
    }
    return found;
  }

  Unmixed<RowUse> use_of(const Node& node, const Node& twin) const {
    if (node.op == Op::Result) return results_.at(*node.operands[0]).at(node.get<int>());
    const Unmixed<int> axis = growing_axis(node.shape(), twin.shape());
    if (!axis || node.op == Op::ReplicaId || !have_same_attributes(node, twin)) return {};
    const RowUses in = uses_of(node.operands);
    const auto reads = [&](RowUse::Kind kind) { return std::ranges::count(in, kind, &RowUse::kind) > 0; };
    const auto use_if = [](bool is_proved, RowUse use) { return is_proved ? Unmixed<RowUse>(use) : std::nullopt; };

    if (node.op == Op::AllReduce) return use_if(reads(RowUse::Partial), {});
    if (reads(RowUse::Partial)) return use_if(*axis < 0 && is_linear_in_partial_sums(node, in), {RowUse::Partial});
    if (*axis < 0) return reads(RowUse::PerRow) ? use_if(sums_real_rows(node, in), {RowUse::Partial}) : RowUse{};
    if (!reads(RowUse::PerRow)) {
      const bool repeats = node.op == Op::Broadcast || (node.op == Op::Iota && node.get<int>() != *axis);
      return use_if(repeats, {RowUse::PerRow, *axis});
    }
    const Unmixed<std::int64_t> run =
        node.op == Op::Reshape ? run_after_reshape(node, in[0], *axis) : common_run(node, in, *axis);
    if (!run || !keeps_rows_apart(node, in, *axis)) return {};
    return RowUse{RowUse::PerRow, *axis, *run, is_zero_for_padding(node, in)};
  }

  static Unmixed<std::int64_t> common_run(const Node& node, const RowUses& in, int axis) {
    std::int64_t run = 0;
    for (std::size_t i = 0; i < in.size(); ++i) {
      if (in[i].kind != RowUse::PerRow) continue;
      if (node.operands[i]->shape()[in[i].axis] != node.shape()[axis]) return {};
      if (run != 0 && in[i].run != 0 && in[i].run != run) return {};
      run = std::max(run, in[i].run);
    }
    return run;
  }

  // A reshape keeps the distance in memory from one row to the next.
  Unmixed<std::int64_t> run_after_reshape(const Node& node, const RowUse& in, int axis) const {
    if (splat_value(node.operands[0])) return 0;
    const Shape& from = node.operands[0]->shape();
    const std::int64_t run = in.run != 0 ? in.run : from[in.axis] / rows_;
    const std::int64_t distance = run * from.slice(in.axis + 1).elements();
    const std::int64_t place = node.shape().slice(axis + 1).elements();
    if (distance == 0 || place == 0 || distance % place != 0 || node.shape()[axis] % (distance / place * rows_) != 0)
      return {};
    return distance / place;
  }

  Unmixed<RowUses> uses_of_results(const Node& node, const Node& twin) const {
    const RowUses in = uses_of(node.operands);
    if (std::ranges::count(in, RowUse::Partial, &RowUse::kind) > 0) return {};
    if (node.attributes != twin.attributes || node.bodies.size() != twin.bodies.size()) return {};
    if (node.op == Op::Scan) return follow_scan(node, twin, in);
    if (node.op == Op::While) return follow_while(node, twin, in);
    if (node.op == Op::Cond) return follow_cond(node, twin, in);
    if (node.op == Op::Composite) return follow_custom_gradient(node, twin, in);
    // The results of any other op have the axes of its first operand.
    if (in[0].kind == RowUse::PerRow && !keeps_rows_apart(node, in, in[0].axis)) return {};
    return RowUses(result_types(node).size(), {in[0].kind, in[0].axis, in[0].run});
  }

  Unmixed<RowUses> follow_scan(const Node& loop, const Node& twin, RowUses parameters) const {
    const auto& spec = loop.get<ScanSpec>();
    for (int i = spec.carries; i < spec.carries + spec.inputs; ++i) {
      if (parameters[i].kind == RowUse::PerRow) --parameters[i].axis;
    }
    Unmixed<RowUses> results = follow_loop(*loop.bodies[0], *twin.bodies[0], spec.carries, parameters);
    for (int i = spec.carries; results && i < std::ssize(*results); ++i) {
      if ((*results)[i].kind == RowUse::PerRow) ++(*results)[i].axis;
    }
    return results;
  }

  // All replicas must make the same number of iterations.
  Unmixed<RowUses> follow_while(const Node& loop, const Node& twin, RowUses parameters) const {
    const auto carries = std::ssize(loop.bodies[1]->results);
    if (!follow_loop(*loop.bodies[1], *twin.bodies[1], carries, parameters)) return {};
    if (follow_body(*loop.bodies[0], *twin.bodies[0], parameters) != RowUses{RowUse{}}) return {};
    return RowUses(parameters.begin(), parameters.begin() + carries);
  }

  Unmixed<RowUses> follow_cond(const Node& node, const Node& twin, const RowUses& in) const {
    Unmixed<RowUses> agreed;
    for (std::size_t branch = 0; branch < node.bodies.size(); ++branch) {
      const Unmixed<RowUses> own = follow_body(*node.bodies[branch], *twin.bodies[branch], {in.begin() + 1, in.end()});
      if (!own) return {};
      if (!agreed) agreed = own;
      for (std::size_t i = 0; i < own->size(); ++i) {
        if (!absorb((*agreed)[i], (*own)[i])) return {};
      }
    }
    return agreed;
  }

  Unmixed<RowUses> follow_custom_gradient(const Node& node, const Node& twin, const RowUses& in) const {
    Unmixed<RowUses> results = follow_body(*node.bodies[0], *twin.bodies[0], in);
    if (!results) return {};
    RowUses given = in;
    given.insert(given.end(), results->begin(), results->end());
    std::ranges::transform(*results, std::back_inserter(given), gradient_use);
    const Unmixed<RowUses> gradients = follow_body(*node.bodies[1], *twin.bodies[1], given);
    if (!gradients) return {};
    for (std::size_t i = 0; i < gradients->size(); ++i) {
      if (!is_float(node.operands[i]->dtype()) || splat_value(node.bodies[1]->results[i]) == 0.0) continue;
      RowUse expected = gradient_use(in[i]);
      if (!absorb(expected, (*gradients)[i]) || expected.zero_for_padding != (in[i].kind == RowUse::PerRow)) return {};
    }
    return results;
  }

  Unmixed<RowUses> follow_body(const Graph& body, const Graph& twin, const RowUses& parameters) const {
    RowFlow flow(rows_, other_rows_);
    for (std::size_t i = 0; i < parameters.size(); ++i) flow.assume(body.parameters[i], parameters[i]);
    return flow.follow(body.results, twin.results);
  }

  // Settles the carries among `parameters`: one that starts out the same for all rows takes on the order of what the
  // body puts into it.
  Unmixed<RowUses> follow_loop(const Graph& body, const Graph& twin, std::int64_t carries, RowUses& parameters) const {
    for (int i = 0; i < carries; ++i) parameters[i].zero_for_padding = false;
    const RowUses before = parameters;
    Unmixed<RowUses> results = follow_body(body, twin, parameters);
    for (int i = 0; results && i < carries; ++i) {
      if (!absorb(parameters[i], (*results)[i])) return {};
    }
    return parameters == before ? results : follow_loop(body, twin, carries, parameters);
  }

  // Makes `use` true of `other` too, if one use can be.
  static bool absorb(RowUse& use, const RowUse& other) {
    if (use.kind != other.kind || (use.run != other.run && use.run != 0 && other.run != 0)) return false;
    use.run = std::max(use.run, other.run);
    use.zero_for_padding &= other.zero_for_padding;
    return true;
  }

  std::int64_t rows_, other_rows_;
  NodeMap<RowUse> uses_;
  NodeMap<RowUses> results_;
};

}  // namespace

bool mixes_rows(const BatchGraph& first, const BatchGraph& second) {
  RowFlow flow(first.rows, second.rows);
  for (const Value& input : first.inputs) flow.assume(input, {RowUse::PerRow, 0, 1});
  if (first.valid) flow.assume(first.valid, {RowUse::PerRow, 0, 1, true});

  const auto results = [](const BatchGraph& graph) { return joined(joined(graph.per_row, graph.sums), graph.shared); };
  const Unmixed<RowUses> uses = flow.follow(results(first), results(second));
  if (!uses) return true;

  auto use = uses->begin();
  const auto is_per_row = [&](const Value& result) {
    return (use++)->kind == RowUse::PerRow && result->shape()[0] == first.rows;
  };
  const auto is_sum = [&](const Value& result) {
    return (use++)->kind == RowUse::Partial || splat_value(result) == 0.0;
  };
  const auto is_shared = [&](const Value& /*result*/) { return (use++)->kind == RowUse::Fixed; };
  return !std::ranges::all_of(first.per_row, is_per_row) || !std::ranges::all_of(first.sums, is_sum) ||
         !std::ranges::all_of(first.shared, is_shared);
}

}  // namespace kerata::graph
