#include "graph/row_mixing.h"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "graph/ops.h"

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

bool only_moves_elements(Op op) {
  return op == Op::Broadcast || op == Op::Reshape || op == Op::Transpose || op == Op::Reverse || op == Op::Slice ||
         op == Op::Pad || op == Op::Concatenate || op == Op::StopGradient;
}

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
    case Op::Reduce:
    case Op::Add:
    case Op::Subtract:
    case Op::Maximum:
    case Op::Minimum:
    case Op::Or:
    case Op::NotEqual:
    case Op::Less: return all_zero;
    default: return only_moves_elements(node.op) && all_zero;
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
    default: return only_moves_elements(node.op) && are_terms_from(0);
  }
}

// For a node that has no axis of rows, though an operand has.
bool sums_real_rows(const Node& node, const RowUses& in) {
  if (!in[0].zero_for_padding) return false;
  return node.op == Op::ScatterAdd || (node.op == Op::Reduce && node.get<ReduceSpec>().reduction == Reduction::Sum);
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
    case Op::Reverse: return std::ranges::count(node.get<Axes>(), axis) == 0;
    case Op::Gather: return is_fixed(0) || (is_fixed(1) && in[0].axis > 0);
    case Op::ScatterAdd: return is_fixed(1) && axis > 0;
    case Op::Conv:
    case Op::ConvInputGrad: return is_fixed(1) && axis == 0;
    case Op::ReduceWindow:
    case Op::MaxPoolGrad: return axis == 0;
    case Op::Dot:
    case Op::Reduce:
    case Op::DynamicSlice:
    case Op::DynamicUpdateSlice: return true;
    default: return is_elementwise(node.op) || only_moves_elements(node.op);
  }
}

// Walks the two graphs side by side.
class RowFlow {
 public:
  RowFlow(std::int64_t first_rows, std::int64_t second_rows) : rows_(first_rows), other_rows_(second_rows) {}

  void assume(const Value& parameter, const RowUse& use) { uses_[parameter.get()] = use; }

  Unmixed<RowUses> follow(const Values& roots, const Values& twin_roots) {
    const Values order = topological_order(roots), twins = topological_order(twin_roots);
    if (order.size() != twins.size()) return {};
    for (std::size_t i = 0; i < order.size(); ++i) {
      const Node &node = *order[i], &twin = *twins[i];
      if (node.op != twin.op || node.operands.size() != twin.operands.size()) return {};
      if (uses_.contains(&node)) continue;
      const Unmixed<RowUse> use = node.op == Op::Scan ? follow_scan(node, twin) : use_of(node, twin);
      if (!use) return {};
      uses_[&node] = *use;
    }
    return uses_of(roots);
  }

 private:
  RowUses uses_of(const Values& values) const {
    RowUses uses;
    for (const Value& value : values) uses.push_back(uses_.at(value.get()));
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
    if (node.op == Op::Result) return scan_results_.at(node.operands[0].get()).at(node.get<int>());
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
    if (distance == 0 || distance % place != 0 || node.shape()[axis] % (distance / place * rows_) != 0) return {};
    return distance / place;
  }

  Unmixed<RowUse> follow_scan(const Node& loop, const Node& twin) {
    const auto &spec = loop.get<ScanSpec>(), &twin_spec = twin.get<ScanSpec>();
    RowUses parameters = uses_of(loop.operands);
    if (spec.length != twin_spec.length || std::ranges::count(parameters, RowUse::Partial, &RowUse::kind) > 0)
      return {};
    for (int i = 0; i < spec.carries + spec.inputs; ++i) {
      if (i < spec.carries) parameters[i].zero_for_padding = false;
      if (i >= spec.carries && parameters[i].kind == RowUse::PerRow) --parameters[i].axis;
    }
    Unmixed<RowUses> results = follow_body(spec, twin_spec, std::move(parameters));
    if (!results) return {};
    for (int i = spec.carries; i < std::ssize(*results); ++i) {
      if ((*results)[i].kind == RowUse::PerRow) ++(*results)[i].axis;
    }
    scan_results_[&loop] = std::move(*results);
    return RowUse{};
  }

  // A carry that starts out the same for all rows takes on the order of what the body puts into it.
  Unmixed<RowUses> follow_body(const ScanSpec& spec, const ScanSpec& twin, RowUses parameters) const {
    RowFlow body(rows_, other_rows_);
    for (std::size_t i = 0; i < parameters.size(); ++i) body.assume(spec.body->parameters[i], parameters[i]);
    Unmixed<RowUses> results = body.follow(spec.body->results, twin.body->results);
    bool is_settled = true;
    for (int i = 0; results && i < spec.carries; ++i) {
      const RowUse& next = (*results)[i];
      if (next.kind != parameters[i].kind) return {};
      if (next.run == 0 || next.run == parameters[i].run) continue;
      if (parameters[i].run != 0) return {};
      parameters[i].run = next.run;
      is_settled = false;
    }
    return is_settled ? results : follow_body(spec, twin, std::move(parameters));
  }

  std::int64_t rows_, other_rows_;
  std::unordered_map<const Node*, RowUse> uses_;
  std::unordered_map<const Node*, RowUses> scan_results_;
};

}  // namespace

bool mixes_rows(const BatchGraph& first, const BatchGraph& second) {
  RowFlow flow(first.rows, second.rows);
  for (const Value& input : first.inputs) flow.assume(input, {RowUse::PerRow, 0, 1});
  if (first.valid) flow.assume(first.valid, {RowUse::PerRow, 0, 1, true});

  const auto holds_for_all = [&](Values BatchGraph::* results, const auto& is_as_expected) {
    const Unmixed<RowUses> uses = flow.follow(first.*results, second.*results);
    return uses && std::ranges::equal(first.*results, *uses, is_as_expected);
  };
  const auto is_per_row = [&](const Value& result, const RowUse& use) {
    return use.kind == RowUse::PerRow && result->shape()[0] == first.rows;
  };
  const auto is_sum = [](const Value& result, const RowUse& use) {
    return use.kind == RowUse::Partial || splat_value(result) == 0.0;
  };
  const auto is_shared = [](const Value& /*result*/, const RowUse& use) { return use.kind == RowUse::Fixed; };
  return !holds_for_all(&BatchGraph::per_row, is_per_row) || !holds_for_all(&BatchGraph::sums, is_sum) ||
         !holds_for_all(&BatchGraph::shared, is_shared);
}

}  // namespace kerata::graph
