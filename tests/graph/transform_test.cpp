#include "graph/transform.h"
#include "graph/closure.h"
#include "graph/identity.h"

#include <algorithm>

#include "graph/gradient.h"
#include "graph/ops.h"
#include "support/testing.h"

namespace kerata::graph {
namespace {

const Type kMatrix{DType::Float32, {4, 4}};

Values nodes_with(const Graph& graph, Op op) {
  Values nodes = topological_order(graph.results);
  std::erase_if(nodes, [&](const Value& value) { return value->op != op; });
  return nodes;
}

TEST(Simplify, MergesEqualExpressionsAndNoOthers) {
  const Value x = parameter(kMatrix);
  const auto scaled_sum = [&](double factor, int axis) {
    return reduce(x * splat(factor, kMatrix), Reduction::Sum, {axis});
  };
  const Values results =
      simplify({{x}, {scaled_sum(2, 0), scaled_sum(2, 0), scaled_sum(3, 0), scaled_sum(2, 1)}}).results;
  EXPECT_EQ(results[0], results[1]);
  EXPECT_NE(results[0], results[2]);
  EXPECT_NE(results[0], results[3]);
}

TEST(Simplify, FoldsConstantsAndIdentities) {
  const Value x = parameter(kMatrix);
  const Value one = splat(3, kMatrix) - splat(2, kMatrix);
  const Value same = transpose(transpose(-(-stop_gradient(x * one)), {1, 0}), {1, 0}) + splat(0, kMatrix);
  EXPECT_EQ(simplify({{x}, {alias(same)}}).results[0], x);
}

TEST(Simplify, KeepsAProductWithZeroSinceTheOtherFactorMayBeNaN) {
  const Value x = parameter(kMatrix);
  EXPECT_EQ(simplify({{x}, {x * splat(0, kMatrix)}}).results[0]->op, Op::Multiply);
}

TEST(Simplify, JoinsPaddedPartsOnlyIfTheyMakeUpTheWhole) {
  const Type column{DType::Float32, {4, 1}};
  const Values parts{parameter(column), parameter(column), parameter(column), parameter(column)};
  const auto at = [&](std::int64_t place) { return pad(parts[place], {{0, place}, {0, 3 - place}, {0, 0}}); };
  const Values results =
      simplify({parts, {at(2) + at(0) + at(3) + at(1), at(0) + at(1), at(0) + at(1) + at(1) + at(3)}}).results;
  EXPECT_EQ(results[0]->op, Op::Concatenate);
  EXPECT_EQ(results[0]->operands, parts);
  EXPECT_EQ(results[1]->op, Op::Add);
  EXPECT_EQ(results[2]->op, Op::Add);
}

TEST(Simplify, ComputesOnScalarsBeforeBroadcasting) {
  const Value rate = parameter({});
  const Graph graph = simplify({{rate}, {unary(Op::Exp, broadcast(rate, {4, 4}, {}))}});
  EXPECT_EQ(nodes_with(graph, Op::Exp).at(0)->shape(), Shape{});
}

TEST(Simplify, FoldsATransposeIntoAProduct) {
  const Value x = parameter(kMatrix);
  const Value product = simplify({{x}, {dot(x, transpose(x, {1, 0}))}}).results[0];
  EXPECT_EQ(product->operands, (Values{x, x}));
  EXPECT_EQ(product->get<DotSpec>(), (DotSpec{false, true}));
}

// h = tanh(h * exp(w) + x), with each h as an output.
struct Recurrence {
  Value w = parameter(kMatrix);
  Value xs = parameter({DType::Float32, {7, 4, 4}});
  Value h = parameter(kMatrix);
  Value x = parameter(kMatrix);
  Value next = unary(Op::Tanh, dot(h, unary(Op::Exp, w)) + x);
  Values results = close_scan({splat(0, kMatrix)}, {xs}, {{h, x}, {next, next}}, 0, 7, false);
};

TEST(Scan, ComputesWhatNoIterationChangesOutsideTheLoop) {
  const Recurrence loop;
  const Graph graph{{loop.w, loop.xs}, loop.results};
  EXPECT_EQ(nodes_with(graph, Op::Exp).size(), 1U);
  EXPECT_TRUE(nodes_with(*nodes_with(graph, Op::Scan).at(0)->bodies[0], Op::Exp).empty());
}

TEST(Scan, DropsOutputsThatNothingReads) {
  const Recurrence loop;
  const Graph graph = simplify({{loop.w, loop.xs}, {loop.results[0]}});
  EXPECT_EQ(nodes_with(graph, Op::Scan).at(0)->bodies[0]->results.size(), 1U);
}

TEST(Scan, ItsGradientIsOneReversedScanBesideOneForwardScan) {
  const Recurrence loop;
  const Value gradient = backpropagate({loop.results[0]}, {splat(1, kMatrix)}, {loop.w})[0];
  const Values scans = nodes_with(simplify({{loop.w, loop.xs}, {loop.results[0], gradient}}), Op::Scan);
  ASSERT_EQ(scans.size(), 2U);
  EXPECT_TRUE(scans[1]->get<ScanSpec>().reverse);
  EXPECT_EQ(nodes_with(*scans[1]->bodies[0], Op::Dot).size(), 1U)
      << "neither the forward product nor the weight's gradient belongs in it";
}

TEST(Gradient, OfReluKeepsTheFormThatBackendsRecognise) {
  const Value x = parameter(kMatrix);
  const Value g = parameter(kMatrix);
  const Value y = binary(Op::Maximum, x, splat(0, kMatrix));
  const Value gradient = backpropagate({y}, {g}, {x})[0];
  ASSERT_EQ(gradient->op, Op::Select);
  EXPECT_EQ(gradient->operands[0]->op, Op::Less);
  EXPECT_EQ(gradient->operands[0]->operands[1], y);
  EXPECT_EQ(gradient->operands[1], g);
}

TEST(Fingerprint, TellsGraphsApartByStructureAlone) {
  const auto difference = [](double factor, bool swapped) {
    const Value a = parameter(kMatrix);
    const Value b = parameter(kMatrix);
    return signature({swapped ? Values{b, a} : Values{a, b}, {a - b * splat(factor, kMatrix)}});
  };
  EXPECT_EQ(difference(2, false), difference(2, false));
  EXPECT_NE(difference(2, false), difference(3, false));
  EXPECT_NE(difference(2, false), difference(2, true));
}

}  // namespace
}  // namespace kerata::graph
