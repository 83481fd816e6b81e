#pragma once

#include <functional>

#include "graph/node.h"
#include "kerata/variable.h"

// The one way to trace a body. What it does besides giving results, which is to assign variables and to find bad
// indices, leaves it as further results.
namespace kerata::tensor {

// Something outside a body that the body changes.
struct Effect {
  graph::Value before;  // Outside.
  graph::Value start;   // What the body reads for it: in a loop a parameter, and otherwise `before`.
  graph::Value after;   // Inside.
  Variable variable{};
  std::optional<std::size_t> fault{};  // Or its place among the trace's checks of indices.

  // Gives it its value after the op that runs the body.
  void settle(const graph::Value& result) const;
};

// It may use any outer node; see graph/closure.h.
struct OpenBody {
  graph::Values results;
  std::vector<Effect> effects;
};

enum class Repeats { Once, InALoop };

// The nodes that the body uses from outside must be older than `since`.
OpenBody trace_body(const std::function<Tensors()>& body, Repeats repeats, graph::Serial since);

// One member of each.
graph::Values values_of(const std::vector<Effect>& effects, graph::Value Effect::* member);
// Settles the effects with the values from `first` on, and removes those.
void settle(const std::vector<Effect>& effects, graph::Values& results, std::size_t first);

// For each loop that is being traced, the uint32 number of its iteration.
Tensors loop_iterations();

graph::Values nodes_of(const Tensors& tensors);
Tensors tensors_of(const graph::Values& nodes);
// A new parameter of each one's type.
Tensors parameters_like(const Tensors& tensors);

}  // namespace kerata::tensor
