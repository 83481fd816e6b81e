#pragma once

#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "graph/node.h"
#include "tensor/batch_share.h"
#include "tensor/index_checks.h"
#include "tensor/tensor_data.h"

namespace kerata::tensor {

// A function's graph, and what it reads besides its arguments.
// The graph takes `assigned`, `read`, `captured` and the arguments, and gives the new `assigned` and the outputs.
struct TracedFunction {
  graph::Graph graph;
  Variables assigned;
  Variables read;
  Tensors captured;
  std::vector<IndexRule> index_rules;         // If there are any, the last of `assigned` is their report.
  std::optional<std::int64_t> only_for_rows;  // If set, the function is wrong for a batch of any other number of rows.

  bool serves(std::int64_t batch_rows) const { return only_for_rows.value_or(batch_rows) == batch_rows; }
};

// What a function, or a body in it, does with a variable.
struct VariableUse {
  Variable variable;
  graph::Value initial, current;
  bool assigned = false;
};

// The function itself, or a body that is being traced in it.
struct Scope {
  bool is_loop = false;
  std::vector<VariableUse> uses{};  // In the order of first use, so that equal functions give equal graphs.
  std::unordered_map<const Variable::State*, std::size_t> places{};
  graph::Value iteration{};  // A loop's, once someone has asked for it.
};

// While one lives, this thread's operations build a graph instead of running.
class Trace {
 public:
  explicit Trace(int replica_count = 1);
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace();

  // The innermost, or null if there is none or it is paused.
  static Trace* current();

  Tensor add_argument(const graph::Type& type);
  // The node that stands for `x`. A tensor that has values is captured.
  graph::Value node(const Tensor& x);

  // The node that the variable holds at this point of the function.
  graph::Value& current_value(const Variable& variable);
  void assign(const Variable& variable, graph::Value value);
  graph::Values assigned_values() const;

  // The graph is not simplified.
  TracedFunction finish(const Tensors& outputs);
  // Whether the outputs are a function of the captured tensors alone, and computing them does nothing else.
  bool is_pure() const { return function_.uses.empty() && index_checks.rules.empty() && arguments_.empty(); }

  // The tensor that this parameter stands for, if that is known already. Otherwise undefined.
  Tensor value_of(const graph::Value& parameter) const;

  int replicas;
  bool runs_at_once = false;  // If so, the variables' present values are those that it will run on.
  IndexChecks index_checks;
  Tensors captured;
  graph::Values stand_ins;    // For those.
  std::vector<Scope> bodies;  // From the outermost; see bodies.h.
  // The rest is for batch_share.h.
  BatchShare batch;
  bool needs_row_count = false;
  bool is_replicated = false;  // Whether several replicas compute what is being traced, all on the whole batch.
  Tensor surveyed_rows;        // The `valid` flags, in a trace that is made only to see whether rows mix.
  std::unordered_map<graph::Value, graph::Values> loop_sources;  // What goes into each parameter of a loop.

 private:
  VariableUse& use_of(const Variable& variable, std::size_t depth);
  void assign_only_if_indices_are_good();

  Scope function_;
  graph::Values arguments_;
  std::unordered_map<const Tensor::Data*, std::size_t> captured_places_;
};

// Traces `body` on arguments of these types.
TracedFunction trace(const std::function<Tensors(const Tensors&)>& body, const std::vector<graph::Type>& arguments,
                     int replicas = 1);

// The values of `x`, unless it is traced and depends on an argument, a variable or the replica.
std::optional<Array> constant_value(const Tensor& x);

// Counts the layers that have made their weights on this thread. What was traced meanwhile may have missed those.
std::uint64_t& layers_built();

std::vector<graph::Type> types_of(const Tensors& tensors);

}  // namespace kerata::tensor
