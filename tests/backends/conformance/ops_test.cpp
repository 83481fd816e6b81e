#include <set>

#include "backends/conformance/harness.h"
#include "check/ops/op_cases.h"
#include "graph/transform.h"
#include "support/gradient_check.h"
#include "support/reference_evaluator.h"
#include "support/testing.h"

namespace kerata::test {
namespace {

TEST(OpCases, CoverEveryOp) {
  std::set<graph::Op> seen;
  for (const OpCase& op_case : op_cases()) {
    const graph::Graph graph = build_case(op_case).graph;
    for (const graph::Value& node : graph::topological_order(graph.results)) seen.insert(node->op);
    if (op_case.derivatives == 0) continue;
    for (const graph::Value& node : graph::topological_order(gradient_graph(graph).results)) seen.insert(node->op);
  }
  for (const graph::Op op : graph::kAllOps) EXPECT_TRUE(seen.contains(op)) << to_string(op);
}

TEST(GradientCheck, RejectsAWrongGradient) {
  // A scan's body is out of the check's sight, so this gradient lacks half of what the differences show.
  const graph::Value carry = graph::parameter({});
  const auto body = std::make_shared<graph::Graph>(graph::Graph{{carry}, {carry * graph::stop_gradient(carry)}});
  const graph::Value x = graph::parameter({});
  const graph::Graph square{{x}, graph::scan({x}, body, {.length = 1, .carries = 1})};
  EXPECT_FALSE(gradients_match_finite_differences(square, Array::scalar(3)));
}

TEST(Gradient, OfAWhileIsRefusedByName) {
  const graph::Value x = graph::parameter({});
  const graph::Body is_small = body_on(
      {x}, [](const graph::Values& p) { return graph::Values{binary(graph::Op::Less, p[0], graph::splat(9, {}))}; });
  const graph::Body twice = body_on({x}, [](const graph::Values& p) { return graph::Values{p[0] + p[0]}; });
  EXPECT_TRUE(rejects([&] { gradient_graph({{x}, graph::while_loop({x}, is_small, twice)}); }, {"while_loop"}));
}

class GraphCase : public ::testing::TestWithParam<OpCase> {};

TEST_P(GraphCase, GradientsMatchAndSimplifyingChangesNothing) {
  auto [graph, arguments] = build_case(GetParam());
  for (int order = 0; order <= GetParam().derivatives; ++order) {
    SCOPED_TRACE(::testing::Message() << "derivative " << order);
    if (order > 0) {
      EXPECT_TRUE(gradients_match_finite_differences(graph, arguments));
      graph = gradient_graph(graph);
    }
    EXPECT_TRUE(elements_match(evaluate_reference(graph::simplify(graph), arguments),
                               evaluate_reference(graph, arguments), GetParam().relative));
  }
}

INSTANTIATE_TEST_SUITE_P(Ops, GraphCase, ::testing::ValuesIn(op_cases()), ::testing::PrintToStringParamName());

class BackendCase : public ::testing::TestWithParam<std::tuple<std::string, OpCase>> {};

TEST_P(BackendCase, MatchesTheReference) {
  const auto& [name, op_case] = GetParam();
  backends::Backend& backend = backend_named(name);
  const auto [graph, arguments] = build_case(op_case);
  EXPECT_TRUE(elements_match(run_on(backend, graph, arguments), evaluate_reference(graph, arguments), op_case.relative))
      << "forward";
  if (op_case.derivatives == 0) return;
  const graph::Graph gradient = gradient_graph(graph);
  EXPECT_TRUE(elements_match(run_on(backend, gradient, arguments), evaluate_reference(gradient, arguments)))
      << "backward";
}

INSTANTIATE_TEST_SUITE_P(Ops, BackendCase,
                         ::testing::Combine(::testing::ValuesIn(device_names()), ::testing::ValuesIn(op_cases())),
                         [](const auto& info) {
                           return test_name(std::get<0>(info.param)) + "_" + std::get<1>(info.param).name;
                         });

}  // namespace
}  // namespace kerata::test
