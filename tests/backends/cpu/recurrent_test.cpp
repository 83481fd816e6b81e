#include <cmath>
#include <limits>

#include "backends/cpu/cpu_check.h"
#include "backends/cpu/recurrent/recurrence.h"
#include "graph/gradient.h"
#include "graph/transform.h"
#include "kerata/layers.h"
#include "kerata/ops.h"
#include "kerata/profile.h"
#include "support/testing.h"
#include "tensor/trace.h"

namespace kerata::test {
namespace {

// A recurrent layer's graph, with random arguments for its weights too.
class RecurrentCase {
 public:
  struct Inputs {
    bool masked = false;
    int states = 0;
    std::int64_t units = 0;  // Of the states.
  };

  RecurrentCase(std::uint64_t seed, const Layer& layer, const Shape& shape, const Inputs& inputs) : in(seed) {
    graph::Types types{{DType::Float32, shape}, {DType::Bool, shape.slice(0, 2)}};
    types.resize(2 + inputs.states, {DType::Float32, {shape[0], inputs.units}});
    layer.build({shape});
    const auto call = [&](Tensors x) {
      if (inputs.masked) x[0] = x[0].with_mask(x[1]);
      x.erase(x.begin() + 1);
      ForwardPass pass;
      return layer.compute(x, {.training = true}, pass);
    };
    const tensor::TracedFunction traced = tensor::trace(call, types);
    for (const graph::Value& parameter : traced.graph.parameters) add_argument(parameter, parameter->type == types[0]);
    outputs.assign(traced.graph.results.begin() + std::ssize(traced.assigned), traced.graph.results.end());
  }

  // The outputs, and the gradients of a random sum of them.
  graph::Values with_gradients(const graph::Values& of) {
    graph::Values given;
    given.reserve(outputs.size());
    for (const graph::Value& output : outputs) given.push_back(in.floats(output->shape()));
    return joined(outputs, graph::backpropagate(outputs, given, of));
  }

  // Of those with a name that starts so.
  std::int64_t count_kernels(const graph::Values& results, std::string_view start) const {
    const KernelProfile profile;
    run_on_cpu(graph::simplify({in.parameters, results}), in.arguments);
    return std::ranges::count_if(profile.kernels(), [&](const KernelTime& k) { return k.name.starts_with(start); });
  }

  void expect_plain_results_without_scan(const graph::Values& results) const {
    const WithThreads most(3);
    EXPECT_EQ(count_kernels(results, "scan"), 0);
    expect_reference_results(in, graph::simplify({in.parameters, results}).results);
  }

  RandomInputs in;
  graph::Value input;
  graph::Values floats, outputs;

 private:
  // Large weights would make the loop chaotic.
  void add_argument(const graph::Value& parameter, bool is_input) {
    const Shape& shape = parameter->shape();
    Array values = random_array(shape, in.between(0, 1 << 30));
    const bool is_float32 = parameter->dtype() == DType::Float32;
    const float scale = is_float32 && !is_input ? 1 / std::sqrt(static_cast<float>(shape[0])) : 1;
    for (float& value : values.mutable_values()) value = is_float32 ? value * scale : std::max(value + 0.4F, 0.0F);
    in.parameters.push_back(parameter);
    in.arguments.push_back(values.astype(parameter->dtype()));
    if (is_float32) floats.push_back(parameter);
    if (is_input) input = parameter;
  }
};

enum class CellKind { Simple, Lstm, GruResetAfter, GruResetBefore };
constexpr std::array kCellKinds{CellKind::Simple, CellKind::Lstm, CellKind::GruResetAfter, CellKind::GruResetBefore};

// The bits of `flags` are its options.
Layer recurrent_layer(CellKind kind, std::int64_t units, std::int64_t flags) {
  const auto with_flags = [&](auto options) {
    options.return_sequences = (flags & 1) != 0;
    options.go_backwards = (flags & 2) != 0;
    options.return_state = (flags & 4) != 0;
    options.use_bias = (flags & 8) == 0;
    options.dropout = (flags & 16) != 0 ? 0.3 : 0;
    options.recurrent_dropout = (flags & 32) != 0 ? 0.3 : 0;
    return options;
  };
  if (kind == CellKind::Simple) return SimpleRNN(units, with_flags(SimpleRNNOptions{}));
  if (kind == CellKind::Lstm) return LSTM(units, with_flags(LSTMOptions{}));
  return GRU(units, with_flags(GRUOptions{.reset_after = kind == CellKind::GruResetAfter}));
}

TEST(CpuRecurrent, TakesEveryOptionAtRandomSizes) {
  RandomInputs random(1);
  for (int i = 0; i < 32; ++i) {
    SCOPED_TRACE(i);
    const CellKind kind = kCellKinds[i % 4];
    const std::int64_t units = i % 3 == 0 ? 16 : random.between(1, 20);
    const Shape shape{random.between(1, 7), random.between(1, 6), random.between(1, 18)};
    const int states = static_cast<int>(random.between(0, 1)) * (kind == CellKind::Lstm ? 2 : 1);
    RecurrentCase c(i, recurrent_layer(kind, units, i / 4 + 8 * random.between(0, 7)), shape,
                    {random.between(0, 1) == 1, states, units});
    c.expect_plain_results_without_scan(c.with_gradients(c.floats));
  }
}

TEST(CpuRecurrent, CutsRowsStepsAndWeightsIntoParts) {
  constexpr int kBackwardsWithAllOutputs = 7, kWithDropout = kBackwardsWithAllOutputs + 48;
  const std::vector<std::tuple<CellKind, std::int64_t, Shape, int>> cases{
      {CellKind::GruResetAfter, 9, {77, 13, 3}, kWithDropout},               // Threads, and groups of rows.
      {CellKind::GruResetBefore, 3, {1, 150, 2}, kBackwardsWithAllOutputs},  // Chunks of a single row.
      {CellKind::Lstm, 128, {2, 2, 5}, kBackwardsWithAllOutputs},            // Packed chunks.
      {CellKind::Lstm, 2, {3, 2, 270}, kWithDropout},
      {CellKind::Simple, 260, {2, 2, 3}, kBackwardsWithAllOutputs},
  };
  for (const auto& [kind, units, shape, flags] : cases) {
    SCOPED_TRACE(units);
    RecurrentCase c(units, recurrent_layer(kind, units, flags), shape, {.masked = true});
    c.expect_plain_results_without_scan(c.with_gradients(c.floats));
    if (shape[1] > 10) c.expect_plain_results_without_scan(c.outputs);
  }
}

TEST(CpuRecurrent, BidirectionalIsOneKernelADirectionAndPass) {
  for (const CellKind kind : kCellKinds) {
    RecurrentCase c(1, Bidirectional(recurrent_layer(kind, 5, 1)), {4, 30, 6}, {.masked = true});
    const graph::Values results = c.with_gradients(c.floats);
    c.expect_plain_results_without_scan(results);
    EXPECT_EQ(c.count_kernels(results, kind == CellKind::Simple ? "simple_rnn"
                                       : kind == CellKind::Lstm ? "lstm"
                                                                : "gru"),
              4);
    EXPECT_EQ(c.count_kernels(results, "copy (4, 30") + c.count_kernels(results, "1 ops to add"), 0);
  }
}

TEST(CpuRecurrent, GivesAnyOneGradientAlone) {
  RecurrentCase c(1, recurrent_layer(CellKind::Lstm, 5, 1), {3, 4, 2}, {.states = 2, .units = 5});
  for (const graph::Value& of : c.floats) c.expect_plain_results_without_scan({c.with_gradients({of}).back()});
}

TEST(CpuRecurrent, HasASecondDerivative) {
  RecurrentCase c(1, recurrent_layer(CellKind::GruResetAfter, 3, 0), {2, 4, 2}, {});
  c.outputs = {c.with_gradients({c.input}).back()};
  expect_reference_results(c.in, graph::simplify({c.in.parameters, c.with_gradients(c.floats)}).results);
}

TEST(CpuRecurrent, SpreadsNanAndInfinityAsThePlainFormDoes) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  for (const CellKind kind : kCellKinds) {
    for (const float odd : {std::nanf(""), kInfinity, -1e30F}) {
      RecurrentCase c(2, recurrent_layer(kind, 3, 5), {6, 3, 2}, {.masked = true});
      const auto place = std::ranges::find(c.in.parameters, c.input) - c.in.parameters.begin();
      for (const int i : {2, 6, 17, 20}) c.in.arguments[place].mutable_values()[i] = odd;
      c.expect_plain_results_without_scan(c.with_gradients(std::isfinite(odd) ? graph::Values{c.input} : c.floats));
    }
  }
}

TEST(CpuRecurrent, LeavesOneRowOfManyUnitsToThreadsThatShareThem) {
  const RecurrentCase c(1, SimpleRNN(600, {.recurrent_initializer = "zeros"}), {1, 2, 3}, {});
  for (const int threads : {1, 6}) {
    const WithThreads scope(threads);
    EXPECT_EQ(c.count_kernels(c.outputs, "scan"), threads > 1 ? 1 : 0);
  }
}

TEST(CpuRecurrent, InlinesANamesakeOfOtherTypes) {
  RandomInputs in(1);
  graph::Values operands;
  for (const Shape& shape : std::vector<Shape>{{2, 3, 4}, {4, 5}, {5, 5}, {4}, {2, 1, 4}, {2, 1, 5}, {2, 5}}) {
    operands.push_back(in.floats(shape));  // The bias is too short.
  }
  operands.insert(operands.begin() + 4, graph::splat(1, {DType::Bool, {2, 3}}));
  graph::Graph plain;
  for (const graph::Value& operand : operands) plain.parameters.push_back(graph::parameter(operand->type));
  plain.results = {-plain.parameters.back()};
  expect_reference_results(in, composite(operands, {"simple_rnn", {0, 0, 0}}, std::make_shared<graph::Graph>(plain)));
}

TEST(CpuRecurrent, RefusesToGiveItsRecords) {
  namespace recurrent = backends::cpu::recurrent;
  const RecurrentCase c(1, LSTM(8), {4, 1, 1}, {});
  const graph::Values nodes = graph::topological_order(graph::simplify({c.in.parameters, c.outputs}).results);
  const graph::Node& layer = **std::ranges::find(nodes, graph::Op::Composite, &graph::Node::op);
  const graph::Value own_form = recurrent::loop_with_records(recurrent::as_recurrence(layer).value(), layer);
  EXPECT_THROW(run_on_cpu({c.in.parameters, graph::results_of(own_form)}, c.in.arguments), InputError);
}

}  // namespace
}  // namespace kerata::test
