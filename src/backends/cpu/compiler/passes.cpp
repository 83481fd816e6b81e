#include "backends/cpu/compiler/passes.h"

#include "backends/cpu/compiler/column_sums.h"
#include "backends/cpu/compiler/recompute.h"
#include "backends/cpu/compiler/row_fusion.h"
#include "backends/cpu/compiler/thin_fusion.h"
#include "backends/cpu/packed/layer.h"
#include "backends/cpu/recurrent/planning.h"
#include "backends/cpu/rewrites/whole_graph.h"
#include "backends/cpu/steps/steps.h"
#include "graph/transform.h"

// Declares a rewrite where it is listed, so that it needs no header.
#define KERATA_REWRITE(name)                \
  [] {                                      \
    graph::Value name(const graph::Value&); \
    return graph::Rule(name);               \
  }()

namespace kerata::backends::cpu {

graph::Graph rewrite_for_kernels(graph::Graph graph, const Settings& settings) {
  // Each is a file of rewrites/, and sees what those before it have made.
  const std::vector<graph::Rule> rewrites{
      KERATA_REWRITE(before_unpooling),
      KERATA_REWRITE(fold_padding),
      KERATA_REWRITE(joined_scatters),
      KERATA_REWRITE(over_two_axes),
      KERATA_REWRITE(one_filter_a_channel),
      // A packed convolution reads strided pixels where they lie.
      [&, as_dot = KERATA_REWRITE(pointwise_as_dot)](const graph::Value& node) {
        return settings.packed && packed::packable_weights(*node).defined() ? node : as_dot(node);
      },
  };

  graph.results = without_unread_bias_gradients(graph.results);
  if (settings.precision == Precision::F32) graph.results = with_dense_crossentropies(graph.results, settings.threads);
  const auto has_kernel = [](const graph::Node& node) { return find_kernel(node) != nullptr; };
  const auto must_inline = [&](const graph::Node& node) {
    return node.op == graph::Op::Composite && !has_kernel(node);
  };
  if (graph::contains(graph, must_inline)) graph = graph::simplify(graph, has_kernel);

  const graph::Values before = graph.results;
  graph.results = with_slices_as_padding(plan_recurrences(graph.results, settings));
  for (const graph::Rule& rule : rewrites) graph.results = graph::rewrite(graph.results, rule);
  return graph.results == before ? graph : graph::simplify(graph, has_kernel);
}

std::vector<Group> group_into_kernels(const graph::Values& results, const std::vector<Group>& packed) {
  std::vector<Group> groups = fuse(results, packed);
  if (!packed.empty()) {  // The other passes are for gradients, and would add to those groups.
    fuse_along_rows(groups, results);
    return groups;
  }
  merge_column_sums(groups);
  fuse_along_rows(groups, results);
  recompute_cheap_values(groups, results);
  fuse_around_thin_convolutions(groups, results);
  return groups;
}

}  // namespace kerata::backends::cpu

#undef KERATA_REWRITE
