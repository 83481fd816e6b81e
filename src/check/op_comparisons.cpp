#include "backends/backend.h"
#include "check/arrays.h"
#include "check/comparisons.h"
#include "check/ops/gradient_graph.h"
#include "check/ops/op_cases.h"
#include "graph/transform.h"

namespace kerata::check {
namespace {

Arrays run_graph(const Placement& placement, const graph::Graph& graph, const Arrays& arguments) {
  backends::Backend& backend = placement.backend();
  const int device = placement.devices().front();
  std::vector<backends::Buffers> buffers(1);
  for (const Array& argument : arguments) buffers[0].push_back(backend.upload(argument, device));
  const auto executable = backend.compile(graph::simplify(graph), {.devices = {device}});
  const std::vector<backends::Buffers> results = executable->run_to_end(std::move(buffers));
  Arrays arrays;
  for (const backends::Buffer& result : results.at(0)) arrays.push_back(backend.read(result));
  return arrays;
}

// One program has the results and their gradients, since compiling takes most of the time.
std::string compare_op(const OpCase& op_case, const Placement& placement) {
  auto [graph, arguments] = build_case(op_case);
  const auto forward = std::ssize(graph.results);
  if (op_case.derivatives > 0) graph.results = graph::joined(graph.results, gradient_graph(graph).results);
  const Arrays found = run_graph(placement, graph, arguments), expected = run_graph({}, graph, arguments);
  const std::string backward =
      mismatches({found.begin() + forward, found.end()}, {expected.begin() + forward, expected.end()});
  return mismatches({found.begin(), found.begin() + forward}, {expected.begin(), expected.begin() + forward},
                    op_case.relative) +
         (backward.empty() ? "" : "\nin its gradients:" + backward);
}

}  // namespace

Comparisons op_comparisons(const Placement& placement) {
  Comparisons all;
  for (const OpCase& op_case : op_cases())
    all.push_back({op_case.name, [=] { return compare_op(op_case, placement); }});
  return all;
}

}  // namespace kerata::check
