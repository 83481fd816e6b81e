#include "graph/split.h"

#include <algorithm>
#include <ranges>

#include "graph/ops.h"
#include "graph/splitting/propagation.h"
#include "graph/transform.h"

namespace kerata::graph {
namespace splitting {
namespace {

// A node that no split value reaches is computed only in the parts that are wanted of it, if it can be: so no replica
// draws the whole batch's dropout mask. A broadcast or an iota costs nothing in any layout.
std::vector<Way> ways_to_compute(const Node& node, const Way& natural, const Layouts& wanted) {
  const bool is_free = node.op == Op::Broadcast || node.op == Op::Iota;
  const auto are_whole = [](const Layouts& layouts) { return layouts == Layouts(layouts.size()); };
  if (!is_free && !(are_whole(natural.operands) && are_whole(natural.results))) return {natural};
  std::vector<Way> ways;
  ways.reserve(wanted.size());
  for (const Layout& layout : wanted) {
    const std::optional<Way> in_parts = layout.is_split() ? way_to(node, layout) : std::nullopt;
    if (!in_parts && !is_free) return {natural};
    ways.push_back(in_parts ? *in_parts : whole_way(node));
  }
  return ways;
}

// Plans from the results back to the parameters in which layouts each node is wanted, and then builds those.
class Splitter {
 public:
  // `ends` has the layouts of the graph's parameters and results.
  Splitter(Replicas replicas, const Graph& graph, Way ends)
      : replicas_(replicas), graph_(graph), ends_(std::move(ends)), order_(topological_order(graph.results)) {
    const NodeMap<Way> natural = propagate(graph, ends_.operands);
    want(graph.results, ends_.results);
    for (const Value& value : std::views::reverse(order_)) {
      if (value->op == Op::Parameter) continue;
      Plan& plan = plans_[*value];
      plan.ways = ways_to_compute(*value, natural.at(*value), plan.wanted);
      plan.bodies = plan.ways[0].splits_bodies ? split_bodies(*value, plan.ways[0]) : value->bodies;
      for (const Way& way : plan.ways) want(value->operands, way.operands);
    }
  }

  Graph build() {
    Graph own;
    for (std::size_t i = 0; i < graph_.parameters.size(); ++i) {
      const Layout& layout = ends_.operands[i];
      own.parameters.push_back(parameter(replicas_.own_type(graph_.parameters[i]->type, layout)));
      plans_[*graph_.parameters[i]].forms = {{layout, own.parameters.back()}};
    }
    for (const Value& value : order_) {
      Plan& plan = plans_[*value];
      for (const Way& way : plan.ways) {
        const Layout layout = has_trait(value->op, kSeveralResults) ? Layout{} : way.results[0];
        plan.forms.push_back({layout, own_node(*value, way, forms_of(value->operands, way.operands), plan.bodies)});
      }
    }
    own.results = forms_of(graph_.results, ends_.results);
    return own;
  }

 private:
  struct Form {
    Layout layout;
    Value own;
  };

  struct Plan {
    Layouts wanted;
    std::vector<Way> ways;
    Bodies bodies;
    std::vector<Form> forms;
  };

  void want(const Values& values, const Layouts& layouts) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      Layouts& wanted = plans_[*values[i]].wanted;
      if (std::ranges::count(wanted, layouts[i]) == 0) wanted.push_back(layouts[i]);
    }
  }

  // From this one on, a whole parameter of which only a part is read becomes that part.
  void take_only_parts_from(std::size_t first) {
    for (std::size_t i = first; i < graph_.parameters.size(); ++i) {
      const Layouts& wanted = plans_[*graph_.parameters[i]].wanted;
      if (ends_.operands[i] == Layout{} && wanted.size() == 1 && wanted[0].is_split()) ends_.operands[i] = wanted[0];
    }
  }

  Bodies split_bodies(const Node& node, Way& way) const {
    Way inside = inside_bodies(node, way);
    Bodies bodies;
    for (const Body& body : node.bodies) {
      const bool is_condition = node.op == Op::While && bodies.empty();
      Splitter splitter(replicas_, *body, is_condition ? Way{inside.operands, {Layout{}}} : inside);
      if (node.op == Op::Scan) splitter.take_only_parts_from(node.get<ScanSpec>().carries);
      inside.operands = splitter.ends_.operands;
      bodies.push_back(std::make_shared<Graph>(splitter.build()));
    }
    way = outside_bodies(node, std::move(inside));
    return bodies;
  }

  Values forms_of(Values values, const Layouts& layouts) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = form_of(plans_[*values[i]].forms, layouts[i]);
    return values;
  }

  Value form_of(std::vector<Form>& forms, const Layout& layout) const {
    if (const auto known = std::ranges::find(forms, layout, &Form::layout); known != forms.end()) return known->own;
    Value own = layout == Layout{} ? replicas_.to_whole(forms[0].own, forms[0].layout)
                                   : replicas_.from_whole(form_of(forms, {}), layout);
    forms.push_back({layout, own});
    return own;
  }

  Value own_node(const Node& node, const Way& way, Values operands, const Bodies& bodies) const {
    if (node.op == Op::Composite || (node.op == Op::Result && node.operands[0]->op == Op::Composite)) {
      return operands[0];
    }
    if (way.splits_bodies) return make(node.op, std::move(operands), node.attributes, {}, bodies);
    const Layout& result = way.results[0];
    if (node.op == Op::Result) {  // make() would work out the types of all results for each.
      return std::make_shared<Node>(node.op, replicas_.own_type(node.type, result), operands, node.attributes);
    }
    if (!result.is_split()) return over_rows(node, way, std::move(operands));
    if (node.op == Op::Iota) return replicas_.own_iota(node, result);
    const Type type = has_trait(node.op, kSeveralResults) ? Type{} : replicas_.own_type(node.type, result);
    return make(node.op, std::move(operands), own_attributes(node.attributes, result), type, bodies);
  }

  // For a result that is not split. If an operand is, the node reduces its rows.
  Value over_rows(const Node& node, const Way& way, Values operands) const {
    const Reduction reduction = node.op == Op::Reduce ? node.get<ReduceSpec>().reduction : Reduction::Sum;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (way.operands[i].is_split())
        operands[i] = replicas_.with_neutral_padding(operands[i], way.operands[i], reduction);
    }
    Value own = make(node.op, std::move(operands), node.attributes, node.type);
    return reduction != Reduction::Sum && way.operands[0].is_split() ? replicas_.reduced(own, reduction) : own;
  }

  Attributes own_attributes(Attributes attributes, const Layout& result) const {
    const auto shrink = [&](std::int64_t& places) { places = replicas_.own_size(places, result); };
    if (auto* part = std::get_if<SliceSpec>(&attributes)) {
      shrink(part->start[result.axis]);
      shrink(part->limit[result.axis]);
    } else if (auto* padding = std::get_if<PadSpec>(&attributes)) {
      shrink(padding->low[result.axis]);
      shrink(padding->high[result.axis]);
    } else if (auto* loop = std::get_if<ScanSpec>(&attributes)) {
      shrink(loop->length);
    }
    return attributes;
  }

  Replicas replicas_;
  const Graph& graph_;
  Way ends_;
  Values order_;
  NodeMap<Plan> plans_;
};

}  // namespace
}  // namespace splitting

Graph split_among_replicas(const Graph& whole, const BatchAxes& batch_axes, int replicas) {
  const auto is_mark = [](const Node& composite) { return composite.get<CompositeSpec>().name == kSplitRows; };
  const Graph plain = simplify(whole, is_mark);
  splitting::Way ends{splitting::Layouts(plain.parameters.size()), splitting::Layouts(plain.results.size())};
  for (std::size_t i = 0; i < batch_axes.size(); ++i) {
    if (batch_axes[i]) ends.operands.at(i) = splitting::layout_of_batch(plain.parameters[i]->shape(), *batch_axes[i]);
  }
  return splitting::Splitter(splitting::Replicas(replicas), plain, std::move(ends)).build();
}

}  // namespace kerata::graph
