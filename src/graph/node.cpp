#include "graph/node.h"

#include <atomic>
#include <unordered_map>
#include <utility>

#include "core/format.h"
#include "graph/definition.h"
#include "graph/node_map.h"

namespace kerata::graph {
namespace {

std::atomic<Serial> nodes_made = 0;

void expect_count(Count wanted, std::size_t found, std::string_view noun, Op op) {
  if (found >= wanted.least && found <= wanted.most) return;
  const bool is_exact = wanted.least == wanted.most, is_short = found < wanted.least;
  reject("{} takes {}{} {}, not {}", to_string(op), is_exact ? "" : (is_short ? "at least " : "at most "),
         is_short ? wanted.least : wanted.most, noun, found);
}

void expect_single_values(const Values& values) {
  for (const Value& value : values) {
    if (has_trait(value->op, kSeveralResults)) reject("only a result may read a {}", to_string(value->op));
  }
}

}  // namespace

std::string format_as(const Type& type) { return fmt::format("{}{}", type.dtype, type.shape); }

Serial next_serial() { return nodes_made.load(std::memory_order_relaxed); }

Node::Node(Op op, Type type, Values operands, Attributes attributes, Bodies bodies)
    : op(op),
      type(std::move(type)),
      operands(std::move(operands)),
      attributes(std::move(attributes)),
      bodies(std::move(bodies)),
      serial(nodes_made.fetch_add(1, std::memory_order_relaxed)) {}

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

Value make(Op op, Values operands, Attributes attributes, Type asked, Bodies bodies) {
  const Definition& definition = definition_of(op);
  expect_count(definition.operands, operands.size(), "operand(s)", op);
  expect_count(definition.bodies, bodies.size(), "bodies", op);
  if (attributes.index() != definition.fields().index()) reject("{} takes other attributes", definition.name);
  if (op != Op::Result) expect_single_values(operands);
  for (const Body& body : bodies) expect_single_values(body->results);

  auto node =
      std::make_shared<Node>(op, std::move(asked), std::move(operands), std::move(attributes), std::move(bodies));
  // elements() refuses an unknown or absurd size.
  if (has_trait(op, kSeveralResults)) {
    node->type = {};
    for (const Type& type : definition.types(*node)) type.shape.elements();
  } else {
    node->type = definition.type(*node);
    node->shape().elements();
  }
  return node;
}

Attributes blank_attributes(Op op) { return definition_of(op).fields(); }

Types result_types(const Node& node) { return definition_of(node.op).types(node); }

Values results_of(const Value& node) {
  Values results;
  for (Type& type : result_types(*node)) {
    results.push_back(
        std::make_shared<Node>(Op::Result, std::move(type), Values{node}, static_cast<int>(results.size())));
  }
  return results;
}

Types types_of(const Values& values) {
  Types types;
  types.reserve(values.size());
  for (const Value& value : values) types.push_back(value->type);
  return types;
}

Values joined(Values first, const Values& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Values topological_order(const Values& roots, Serial since) {
  Values order;
  NodeSet seen;
  std::vector<std::pair<const Value*, std::size_t>> path;  // Each node, and how many of its operands were entered.
  order.reserve(8);
  path.reserve(8);
  const auto enter = [&](const Value& value) {
    if (seen.insert(*value)) path.emplace_back(&value, 0);
  };
  for (const Value& root : roots) {
    enter(root);
    while (!path.empty()) {
      auto& [value, entered] = path.back();
      if ((*value)->serial >= since && entered < (*value)->operands.size()) {
        enter((*value)->operands[entered++]);
      } else {
        order.push_back(*value);
        path.pop_back();
      }
    }
  }
  return order;
}

Values nodes_of(const Graph& graph) {
  Values roots;
  roots.reserve(graph.parameters.size() + graph.results.size());
  return topological_order(joined(joined(std::move(roots), graph.parameters), graph.results));
}

std::string to_string(const Graph& graph) {
  std::unordered_map<const Node*, std::size_t> numbers;
  const auto names = [&](const Values& values) {
    std::vector<std::string> listed;
    for (const Value& value : values) listed.push_back(fmt::format("%{}", numbers.at(value.get())));
    return join(listed);
  };
  std::string text;
  for (const Value& value : nodes_of(graph)) {
    const std::size_t number = numbers.size();
    numbers[value.get()] = number;
    const bool is_number = value->op == Op::Constant && value->shape().elements() == 1;
    text += fmt::format("%{} = {}({})", number, to_string(value->op),
                        is_number ? fmt::to_string(value->get<Array>().item()) : names(value->operands));
    if (const std::string fields = to_string(value->attributes); !fields.empty()) text += " " + fields;
    for (const Body& body : value->bodies) text += fmt::format(" {{\n{}}}", to_string(*body));
    text += has_trait(value->op, kSeveralResults) ? "\n" : fmt::format(" : {}\n", value->type);
  }
  return text + fmt::format("return {}\n", names(graph.results));
}

}  // namespace kerata::graph
