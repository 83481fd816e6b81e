#include "backends/cpu/simd/formulas.h"

#include <cmath>
#include <limits>

#include "backends/cpu/compiler/passes.h"
#include "backends/cpu/cpu_check.h"
#include "backends/cpu/steps/expression.h"
#include "backends/cpu/steps/instruction_choice.h"
#include "support/reference_evaluator.h"
#include "support/testing.h"

namespace kerata::graph {
namespace {

using backends::cpu::simd::Formula;

Value random_parameter(test::RandomInputs& in, const Formula::Term& term, const Shape& shape) {
  const Shape own = term.is_scalar ? Shape{} : shape;
  const auto seed = static_cast<std::uint64_t>(in.between(0, 1 << 30));
  Array array = term.is_scalar ? test::random_array(own, seed, 0.2F, 0.9F) : test::random_array(own, seed, -2, 2);
  if (term.dtype != DType::Float32) {
    array = test::random_labels(own, seed, term.dtype == DType::Bool ? 2 : 1 << 30).astype(term.dtype);
  } else if (!term.is_scalar) {
    using Limits = std::numeric_limits<float>;
    for (const float corner : {0.0F, -0.0F, Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN()}) {
      array.mutable_values()[in.between(0, shape.elements() - 1)] = corner;
    }
  }
  return term.is_scalar ? broadcast(in.of(array), shape, {}) : in.of(array);
}

// A value for each term.
Values graph_of_formula(test::RandomInputs& in, const Formula& formula, const Shape& shape) {
  Values values;
  for (const Formula::Term& term : std::span(formula.terms).first(formula.size)) {
    Values operands(term.arity);
    for (int i = 0; i < term.arity; ++i) operands[i] = values[term.operands[i]];
    if ((term.op == Op::Add || term.op == Op::Multiply) && formula.ops == 2 && in.between(0, 1) == 1) {
      std::swap(operands[0], operands[1]);
    }
    values.push_back(term.op == Op::Parameter  ? random_parameter(in, term, shape)
                     : term.op == Op::Constant ? splat(term.number, {term.dtype, shape})
                                               : make(term.op, operands, {}, {term.dtype, shape}));
  }
  return values;
}

TEST(CpuFormulas, EachIsOneInstructionThatRoundsAsItsOpsDo) {
  int seed = 0;
  for (const Formula& formula : backends::cpu::simd::formulas()) {
    SCOPED_TRACE(++seed);
    test::RandomInputs in(seed);
    const Values terms = graph_of_formula(in, formula, {in.between(70, 700)});
    Values results{terms.back()};
    for (int i = 0; i < formula.size; ++i) {
      if (formula.terms[i].other_result >= 0) results.push_back(terms[i]);
    }

    const Graph graph{in.parameters, results};
    backends::cpu::Lowering lowering(graph, 0, {}, {});
    const auto chosen = choose_instructions(lowering, backends::cpu::fuse(results).at(0));
    ASSERT_EQ(chosen.size(), 1);
    EXPECT_EQ(chosen[0].ops, formula.ops);
    test::expect_reference_results(in, results);

    // A term that is a result cannot be left in a register.
    const Arrays fused = test::run_on_cpu(graph, in.arguments);
    const Arrays apart = test::run_on_cpu({in.parameters, joined(results, terms)}, in.arguments);
    for (std::size_t i = 0; i < results.size(); ++i) {
      const Array got = fused[i].astype(DType::Float32), wanted = apart[i].astype(DType::Float32);
      EXPECT_TRUE(fused[i] == apart[i] || (is_float(fused[i].dtype()) &&
                                           std::ranges::equal(got.values(), wanted.values(), [](float a, float b) {
                                             return (a == b && std::signbit(a) == std::signbit(b)) ||
                                                    (std::isnan(a) && std::isnan(b));
                                           })));
    }
  }
}

TEST(CpuFormulas, ErfIsRightToItsLastBits) {
  Array x = test::random_array({20000}, 1, -4.5, 4.5);
  for (int i = 0; i < 100; ++i) x.mutable_values()[i] = std::ldexp(x.values()[i], -i);
  const Value given = parameter({DType::Float32, x.shape()});
  const Array y = test::run_on_cpu({{given}, {unary(Op::Erf, given)}}, {x})[0];
  double worst = 0;
  for (std::size_t i = 0; i < x.values().size(); ++i) {
    worst = std::max(worst, std::abs(y.values()[i] / std::erf(static_cast<double>(x.values()[i])) - 1));
  }
  EXPECT_LT(worst, 3e-7);
}

TEST(CpuFormulas, ReadVectorsOfAnyWidthAndFlagsOfRows) {
  for (const std::int64_t width : {1, 3, 24, 96, 144, 250, 256, 576, 1000, 1031}) {
    SCOPED_TRACE(width);
    test::RandomInputs in(width);
    const Shape shape{5, 4000 / width, width};
    const auto down = [&](const Value& row) { return broadcast(row, shape, {2}); };
    const Value flags = in.of(Array({5}, {1, 1, 0, 1, 1}).astype(DType::Bool)), x = in.floats(shape);
    const Value y = (x - down(in.floats({width}))) * down(reverse(in.floats({width}), {0}));
    const Value kept = select(broadcast(flags, shape, {0}), y, splat(0, x->type));
    test::expect_reference_results(in, {kept, reduce(kept, Reduction::Sum, {0, 1})});
  }
}

// The kernel is a stand-in for a product. It hands its operand to the epilogue in tiles of random sizes.
Arrays run_in_tiles(test::RandomInputs& in, const Values& results, std::int64_t columns) {
  namespace cpu = backends::cpu;
  cpu::Lowering lowering({in.parameters, results}, 0, {}, {});
  const std::vector<cpu::Group> groups = cpu::group_into_kernels(results);
  EXPECT_EQ(groups.size(), 1);
  cpu::StepBuilder step(lowering, groups[0]);
  const cpu::Expression expression(step, groups[0]);
  step.finish({});

  std::vector<Array> memory = in.arguments;
  for (const cpu::SlotInfo& slot : std::span(lowering.slots).subspan(memory.size())) {
    memory.push_back(slot.constant.defined() ? slot.constant : Array::zeros({slot.bytes}, DType::UInt8));
  }
  std::vector<std::byte*> addresses(memory.size());
  std::ranges::transform(memory, addresses.begin(),
                         [](Array& array) { return const_cast<std::byte*>(array.bytes().data()); });
  std::vector<std::byte> scratch(lowering.steps[0].scratch_bytes);
  cpu::ThreadPool pool(1);
  const cpu::Frame frame{addresses.data(), {&pool, scratch.data(), scratch.size()}};

  const Array whole = test::evaluate_reference({in.parameters, {groups[0].anchor}}, in.arguments)[0];
  std::vector<float> given(whole.values().begin(), whole.values().end());
  const std::int64_t rows = std::ssize(given) / columns;
  given.resize(given.size() + cpu::simd::kGranule);
  cpu::Evaluator evaluator(expression, frame, scratch.data());
  for (std::int64_t column = 0, width = 0; column < columns; column += width) {
    width = std::min(columns - column, std::array{in.between(1, 70), 32 * in.between(1, 9)}[in.between(0, 1)]);
    for (std::int64_t row = 0, height = 0; row < rows; row += height) {
      height = std::min(rows - row, in.between(1, 30));
      evaluator.run_rows(row * columns + column, height, width, columns, &given[row * columns + column], columns);
    }
  }
  expression.add_up_ranges(frame, 1);

  Arrays found;
  found.reserve(results.size());
  for (const Value& result : results) {
    Array& array = found.emplace_back(Array::zeros(result->shape(), result->dtype()));
    std::ranges::copy(memory[lowering.view(result).slot].bytes(), array.mutable_bytes().begin());
  }
  return found;
}

TEST(CpuFormulas, RunOnTilesOfAnyShape) {
  for (int seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(seed);
    test::RandomInputs in(seed);
    const std::int64_t columns = in.between(64, 330);
    const Shape shape{256, columns};
    const auto flags = [&](const Shape& own, int odds) {
      return in.of(test::random_labels(own, seed, odds).astype(DType::Bool));
    };
    Value y = dot(in.floats({256, 1}), in.floats({1, columns}));
    Values results{y};
    if (seed > 1) {
      y = (y - broadcast(in.floats({columns}), shape, {1})) * in.floats(shape) +
          broadcast(in.floats({256}), shape, {0});
      y = select(broadcast(flags({256}, 40), shape, {0}), y, select(flags(shape, 2), results[0], -y));
      results = {y, binary(Op::Less, y, results[0])};
    }
    results.push_back(reduce(y, Reduction::Sum, {0}));
    const Arrays expected = test::evaluate_reference({in.parameters, results}, in.arguments);
    const Arrays found = run_in_tiles(in, results, columns);
    for (std::size_t i = 0; i < results.size(); ++i) EXPECT_TRUE(test::close_to(found[i], expected[i])) << i;
  }
}

}  // namespace
}  // namespace kerata::graph
