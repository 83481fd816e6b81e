#include "graph/node.h"

#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "core/format.h"

namespace kerata::graph {

std::string_view to_string(Op op) {
  // clang-format off
  constexpr std::array names{
      "parameter", "constant", "iota", "replica_id",
      "negate", "abs", "sign", "floor", "exp", "expm1", "log", "log1p", "sqrt", "rsqrt", "tanh", "logistic", "erf",
      "sin", "cos", "not",
      "add", "subtract", "multiply", "divide", "remainder", "power", "maximum", "minimum", "and", "or", "xor",
      "shift_right",
      "equal", "not_equal", "less", "less_equal",
      "select", "convert",
      "broadcast", "reshape", "transpose", "reverse", "slice", "pad", "dynamic_slice", "dynamic_update_slice",
      "concatenate", "gather", "scatter_add",
      "reduce", "reduce_window", "max_pool_grad", "dot", "conv", "conv_input_grad", "conv_kernel_grad", "all_reduce",
      "scan", "result", "stop_gradient"};
  // clang-format on
  static_assert(names.size() == static_cast<std::size_t>(Op::StopGradient) + 1);
  return names.at(static_cast<std::size_t>(op));
}

std::string format_as(const Type& type) { return fmt::format("{}{}", type.dtype, type.shape); }

Node::Node(Op op, Type type, Values operands, Attributes attributes)
    : op(op), type(std::move(type)), operands(std::move(operands)), attributes(std::move(attributes)) {}

// Frees a chain of nodes in a loop: recursion would overflow the stack on a deep model.
Node::~Node() {
  Values pending = std::move(operands);
  while (!pending.empty()) {
    const Value last = std::move(pending.back());
    pending.pop_back();
    if (last.use_count() > 1) continue;
    for (Value& operand : std::exchange(const_cast<Node&>(*last).operands, {})) pending.push_back(std::move(operand));
  }
}

Values topological_order(const Values& roots) {
  Values order;
  std::unordered_set<const Node*> seen;
  std::vector<std::pair<const Value*, std::size_t>> path;  // Each node, and how many of its operands were entered.
  const auto enter = [&](const Value& value) {
    if (seen.insert(value.get()).second) path.emplace_back(&value, 0);
  };
  for (const Value& root : roots) {
    enter(root);
    while (!path.empty()) {
      auto& [value, entered] = path.back();
      if (entered < (*value)->operands.size()) {
        enter((*value)->operands[entered++]);
      } else {
        order.push_back(*value);
        path.pop_back();
      }
    }
  }
  return order;
}

std::string to_string(const Graph& graph) {
  std::unordered_map<const Node*, std::size_t> numbers;
  const auto names = [&](const Values& values) {
    std::vector<std::string> listed;
    for (const Value& value : values) listed.push_back(fmt::format("%{}", numbers.at(value.get())));
    return join(listed);
  };
  Values roots = graph.parameters;
  roots.insert(roots.end(), graph.results.begin(), graph.results.end());
  std::string text;
  for (const Value& value : topological_order(roots)) {
    const std::size_t number = numbers.size();
    numbers[value.get()] = number;
    const bool is_number = value->op == Op::Constant && value->shape().elements() == 1;
    text += fmt::format("%{} = {}({})", number, to_string(value->op),
                        is_number ? fmt::to_string(value->get<Array>().item()) : names(value->operands));
    text += value->op == Op::Scan ? fmt::format(" {{\n{}}}\n", to_string(*value->get<ScanSpec>().body))
                                  : fmt::format(" : {}\n", value->type);
  }
  return text + fmt::format("return {}\n", names(graph.results));
}

}  // namespace kerata::graph
