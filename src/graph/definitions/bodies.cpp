// The ops that run graphs of their own.

#include <cctype>

#include "graph/definitions/rules.h"
#include "graph/transform.h"

namespace kerata::graph::definitions {
namespace {

void expect_types(const Node& node, std::string_view what, const Values& found, const Types& expected) {
  const std::string_view op = to_string(node.op);
  if (found.size() != expected.size()) reject("{} expects {} {}s, found {}", op, expected.size(), what, found.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (found[i]->type != expected[i])
      reject("{}: {} {} must be {}, but is {}", op, what, i, expected[i], found[i]->type);
  }
}

// The types of the results of `body` on these arguments.
Types called(const Node& node, const Graph& body, const Values& arguments) {
  expect_types(node, "argument", arguments, types_of(body.parameters));
  return types_of(body.results);
}

void expect_carries(const Node& node, const Graph& body, std::size_t carries) {
  if (carries > body.parameters.size()) reject("a loop's body gives more carries than it takes");
  for (std::size_t i = 0; i < carries; ++i) {
    const Type &in = body.parameters[i]->type, &out = body.results[i]->type;
    if (in != out) reject("a {}'s carry {} goes in as {} but comes out as {}", to_string(node.op), i, in, out);
  }
}

Types gradient_types(const Values& values) {
  Types types = types_of(values);
  for (Type& type : types) type.dtype = DType::Float32;
  return types;
}

Values without_nulls(Values values) {
  std::erase(values, nullptr);
  return values;
}

// Those of the last operands, which the node's bodies take, that are wanted and that a gradient reaches in any body.
Wanted wanted_and_reached(const Node& node, const Values& result_gradients, const Wanted& wanted) {
  Wanted any(wanted.size());
  for (const Body& body : node.bodies) {
    const Wanted reached = reached_parameters(*body, result_gradients);
    for (std::size_t i = 0, first = any.size() - reached.size(); i < reached.size(); ++i) {
      if (reached[i]) any[first + i] = wanted[first + i];
    }
  }
  return any;
}

// The function from the parameters of `body`, and those gradients of its results that are not zero, to the wanted
// gradients of its parameters. It computes again what it needs of `body`.
Body pullback(const Graph& body, const Values& result_gradients, const Wanted& wanted) {
  Values outputs, given, inputs;
  for (std::size_t i = 0; i < body.results.size(); ++i) {
    if (!result_gradients[i]) continue;
    outputs.push_back(body.results[i]);
    given.push_back(parameter(result_gradients[i]->type));
  }
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i]) inputs.push_back(body.parameters[i]);
  }
  return std::make_shared<Graph>(Graph{joined(body.parameters, given), backpropagate(outputs, given, inputs)});
}

// Each of a pullback's results at the place of its operand.
Values by_operand(const Values& found, const Wanted& wanted) {
  Values gradients(wanted.size());
  for (std::size_t i = 0, next = 0; i < wanted.size(); ++i) {
    if (wanted[i]) gradients[i] = found[next++];
  }
  return gradients;
}

Values own_gradients(const Value& node, Values result_gradients) {
  const Values results = results_of(node);
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!result_gradients[i]) result_gradients[i] = zero_gradient(results[i]);
  }
  return inline_call(*node->bodies[1], joined(joined(node->operands, results), result_gradients));
}

}  // namespace

constexpr Definition kScan{
    .name = "scan",
    .traits = kSeveralResults,
    .operands = {0, Count::kAny},
    .bodies = 1,
    .fields = fields_of<ScanSpec>,
    .types = [](const Node& node) -> Types {
      const auto& [length, carries, inputs, reverse] = node.get<ScanSpec>();
      const Graph& body = *node.bodies[0];
      if (length < 1) reject("a scan needs at least one iteration, found {}", length);
      if (carries < 0 || inputs < 0 || inputs > std::ssize(body.parameters) - carries ||
          carries > std::ssize(body.results)) {
        reject("a scan's body does not match its {} carries and {} inputs", carries, inputs);
      }
      Types operands = types_of(body.parameters), results = types_of(body.results);
      for (int i = carries; i < carries + inputs; ++i) operands[i].shape = Shape{length} + operands[i].shape;
      for (std::size_t i = carries; i < results.size(); ++i) results[i].shape = Shape{length} + results[i].shape;
      expect_types(node, "operand", node.operands, operands);
      expect_carries(node, body, carries);
      return results;
    },
    .gradients = reversed_scan,
};

constexpr Definition kWhile{
    .name = "while",
    .traits = kSeveralResults,
    .operands = {0, Count::kAny},
    .bodies = 2,
    .types = [](const Node& node) -> Types {
      const Graph &condition = *node.bodies[0], &body = *node.bodies[1];
      if (called(node, condition, node.operands) != Types{{DType::Bool, {}}}) {
        reject("a while's condition must give one bool scalar");
      }
      expect_carries(node, body, body.results.size());
      return called(node, body, node.operands);
    },
    .gradients = [](const Value& node, const Values& result_gradients, const Wanted& wanted) -> Values {
      const auto carries = static_cast<int>(result_gradients.size());
      Wanted needed = reached_parameters(*node->bodies[1], result_gradients, carries);
      for (int i = 0; i < std::ssize(needed); ++i)
        needed[i] = wanted[i] && (needed[i] || (i < carries && result_gradients[i]));
      if (std::ranges::count(needed, true) == 0) return Values(wanted.size());
      reject(
          "a while_loop has no gradient, since the number of its iterations is not known when it is compiled: use "
          "scan, "
          "or fori_loop with fixed bounds, or pass its results through stop_gradient");
    },
};

constexpr Definition kCond{
    .name = "cond",
    .traits = kSeveralResults,
    .operands = {1, Count::kAny},
    .bodies = {1, Count::kAny},
    .types = [](const Node& node) -> Types {
      expect_type(node, node.operands[0], {DType::Int32, {}});
      const Values arguments(node.operands.begin() + 1, node.operands.end());
      Types types = types_of(node.bodies[0]->results);
      for (const Body& branch : node.bodies) {
        called(node, *branch, arguments);
        expect_types(node, "branch's result", branch->results, types);
      }
      return types;
    },
    .gradients = [](const Value& node, const Values& result_gradients, const Wanted& asked) -> Values {
      const Wanted wanted = wanted_and_reached(*node, result_gradients, asked);
      const Values arguments(node->operands.begin() + 1, node->operands.end());
      Bodies branches = node->bodies;
      for (Body& branch : branches) branch = pullback(*branch, result_gradients, {wanted.begin() + 1, wanted.end()});
      return by_operand(cond(node->operands[0], joined(arguments, without_nulls(result_gradients)), branches), wanted);
    },
};

constexpr Definition kCall{
    .name = "call",
    .traits = kSeveralResults,
    .operands = {0, Count::kAny},
    .bodies = 1,
    .types = [](const Node& node) { return called(node, *node.bodies[0], node.operands); },
    .gradients = [](const Value& node, const Values& result_gradients, const Wanted& asked) -> Values {
      const Wanted wanted = wanted_and_reached(*node, result_gradients, asked);
      const Body backward = pullback(*node->bodies[0], result_gradients, wanted);
      return by_operand(call(joined(node->operands, without_nulls(result_gradients)), backward), wanted);
    },
};

constexpr Definition kComposite{
    .name = "composite",
    .traits = kSeveralResults,
    .operands = {0, Count::kAny},
    .bodies = {1, 2},
    .fields = fields_of<CompositeSpec>,
    .types = [](const Node& node) -> Types {
      const std::string& name = node.get<CompositeSpec>().name;
      const auto is_plain = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
      if (name.empty() || name.size() > 64 || !std::ranges::all_of(name, is_plain)) {
        reject("a composite's name is 1 to 64 letters, digits and underscores");
      }
      const Graph& plain = *node.bodies[0];
      if (node.bodies.size() == 2) {
        const Graph& gradient = *node.bodies[1];
        Types given = types_of(joined(node.operands, plain.results)), found = gradient_types(node.operands);
        for (Type& type : gradient_types(plain.results)) given.push_back(std::move(type));
        found.resize(std::min(found.size(), gradient.results.size()));
        expect_types(node, "gradient's parameter", gradient.parameters, given);
        expect_types(node, "gradient", gradient.results, found);
      }
      return called(node, plain, node.operands);
    },
    // What the plain form computes again is merged with the forward pass when both are inlined.
    .gradients = [](const Value& node, const Values& result_gradients, const Wanted& wanted) -> Values {
      const Values own = node->bodies.size() == 2 ? own_gradients(node, result_gradients) : Values{};
      Wanted rest = wanted;
      std::fill_n(rest.begin(), own.size(), false);
      const Body backward = pullback(*node->bodies[0], result_gradients, rest);
      Values gradients =
          by_operand(inline_call(*backward, joined(node->operands, without_nulls(result_gradients))), rest);
      std::ranges::copy(own, gradients.begin());
      return gradients;
    },
};

constexpr Definition kResult{
    .name = "result",
    .operands = 1,
    .fields = fields_of<int>,
    .type = [](const Node& node) -> Type {
      const Node& source = *node.operands[0];
      const int place = node.get<int>();
      const Types types = has_trait(source.op, kSeveralResults) ? result_types(source) : Types{};
      if (place < 0 || place >= std::ssize(types)) reject("{} has no result {}", to_string(source.op), place);
      return types[place];
    },
};

}  // namespace kerata::graph::definitions
