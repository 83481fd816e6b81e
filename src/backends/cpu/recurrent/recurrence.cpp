#include "backends/cpu/recurrent/recurrence.h"

#include "backends/cpu/simd/direct.h"
#include "backends/cpu/steps/steps.h"
#include "graph/ops.h"

namespace kerata::backends::cpu {
namespace recurrent {
namespace {

constexpr std::string_view kGradientSuffix = "_gradient";

graph::CompositeSpec loop_spec(graph::CompositeSpec spec) {
  if (spec.name.ends_with(kGradientSuffix)) spec.name.resize(spec.name.size() - kGradientSuffix.size());
  return spec;
}

// The options are: backwards, whether it gives the sequence, zeros for masked steps, and a GRU's `reset_after`.
std::optional<simd::Cell> cell_of(const graph::CompositeSpec& spec) {
  const auto& [name, options] = spec;
  if (std::ranges::any_of(options, [](std::int64_t option) { return option != 0 && option != 1; })) return {};
  if (name == "simple_rnn" && options.size() == 3) return simd::Cell::Simple;
  if (name == "lstm" && options.size() == 3) return simd::Cell::Lstm;
  if (name != "gru" || options.size() != 4) return {};
  return options[3] == 1 ? simd::Cell::GruResetAfter : simd::Cell::GruResetBefore;
}

graph::Type floats_of(const Shape& shape) { return {DType::Float32, shape}; }

graph::Types loop_operand_types(const Recurrence& r) {
  const std::int64_t columns = r.gates() * r.units;
  graph::Types types{floats_of({r.batch, r.steps, r.features}),
                     floats_of({r.features, columns}),
                     floats_of({r.units, columns}),
                     floats_of(r.cell == simd::Cell::GruResetAfter ? Shape{2, columns} : Shape{columns}),
                     {DType::Bool, {r.batch, r.steps}},
                     floats_of({r.batch, r.input_factors, r.features}),
                     floats_of({r.batch, r.state_factors, r.units})};
  types.resize(r.loop_operands(), floats_of({r.batch, r.units}));
  return types;
}

// Notes which of the forms it is.
bool has_loop_types(Recurrence& r, const graph::Types& operands, const graph::Types& results) {
  graph::Types expected = r.loop_result_types();
  r.has_records = results.size() > expected.size();
  if (r.has_records) expected.push_back(r.records_type());
  return operands == loop_operand_types(r) && results == expected;
}

bool has_gradient_types(Recurrence& r, const graph::Types& operands, const graph::Types& results) {
  graph::Types taken = loop_operand_types(r), given = taken;
  given.erase(given.begin() + kMask, given.begin() + kStates);
  if (results.size() != given.size()) return false;
  r.gives_input_gradient = results[kInput] == given[kInput];
  r.gives_weight_gradients = results[kKernel] == given[kKernel];
  if (!r.gives_input_gradient) given[kInput] = floats_of({0});
  if (!r.gives_weight_gradients) std::fill(&given[kKernel], &given[kMask], floats_of({0}));

  for (const graph::Type& type : r.loop_result_types()) taken.push_back(type);
  r.has_records = operands.size() > taken.size();
  if (r.has_records) taken.push_back(r.records_type());
  r.has_term = operands.size() > taken.size() && r.gives_input_gradient;
  if (r.has_term) taken.push_back(operands[kInput]);
  return operands == taken && results == given;
}

void lower_recurrence(Lowering& lowering, const Group& group) {
  const Recurrence recurrence = as_recurrence(*group.anchor).value();
  (recurrence.is_gradient ? lower_gradient : lower_loop)(lowering, group.anchor, recurrence);
}

}  // namespace

graph::Types Recurrence::loop_result_types() const {
  graph::Types types(loop_results(), floats_of({batch, units}));
  if (gives_sequence) types[0] = floats_of({batch, steps, units});
  return types;
}

std::optional<Recurrence> as_recurrence(const graph::Node& node) {
  if (node.op != graph::Op::Composite || node.operands.size() <= kStates) return {};
  const graph::CompositeSpec spec = loop_spec(node.get<graph::CompositeSpec>());
  const std::optional<simd::Cell> cell = cell_of(spec);
  const Shape &input = node.operands[kInput]->shape(), &state = node.operands[kStates]->shape();
  if (!cell || input.rank() != 3 || state.rank() != 2 || input.elements() == 0 || state.elements() == 0) return {};
  // Beyond these, the size of the records could overflow. No memory would hold them.
  constexpr std::int64_t kMostUnits = 1 << 16, kMostRecords = std::int64_t{1} << 32;
  if (state[1] > kMostUnits || input[2] > kMostUnits || input[0] * input[1] > kMostRecords) return {};

  Recurrence r{*cell, spec.options[0] == 1, spec.options[1] == 1, spec.options[2] == 1};
  r.batch = input[0];
  r.steps = input[1];
  r.features = input[2];
  r.units = state[1];
  const auto count_factors = [&](Operand operand) -> std::int64_t {
    const Shape& shape = node.operands[operand]->shape();
    return shape.rank() == 3 && (shape[1] == 1 || shape[1] == r.gates()) ? shape[1] : 0;
  };
  r.input_factors = count_factors(kInputFactors);
  r.state_factors = count_factors(kStateFactors);
  r.section = round_up(r.units, simd::direct().lanes);
  r.stride = spread_stride(r.sections() * r.section);
  r.is_gradient = spec != node.get<graph::CompositeSpec>();
  const auto has_types = r.is_gradient ? has_gradient_types : has_loop_types;
  return has_types(r, graph::types_of(node.operands), graph::result_types(node)) ? std::optional(r) : std::nullopt;
}

graph::Value loop_with_records(const Recurrence& recurrence, const graph::Node& node) {
  graph::Types results = recurrence.loop_result_types();
  results.push_back(recurrence.records_type());
  return kernel_form({node.operands.begin(), node.operands.begin() + recurrence.loop_operands()},
                     loop_spec(node.get<graph::CompositeSpec>()), results);
}

graph::Value kernel_form(const graph::Values& operands, graph::CompositeSpec spec, const graph::Types& results) {
  graph::Graph plain;
  for (const graph::Value& operand : operands) plain.parameters.push_back(graph::parameter(operand->type));
  for (const graph::Type& type : results) plain.results.push_back(graph::splat(0, type));
  return graph::make(graph::Op::Composite, operands, std::move(spec), {}, {std::make_shared<graph::Graph>(plain)});
}

std::int64_t spread_stride(std::int64_t floats) {
  constexpr std::int64_t kLine = kCacheLine / 4;
  const std::int64_t whole = round_up(floats, simd::direct().lanes);
  return whole % (4 * kLine) == 0 ? whole + kLine : whole;
}

}  // namespace recurrent

extern const Kernel kRecurrentKernel{.lower = recurrent::lower_recurrence, .supports = [](const graph::Node& node) {
                                       return recurrent::as_recurrence(node).has_value();
                                     }};

}  // namespace kerata::backends::cpu
