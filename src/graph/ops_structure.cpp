#include "graph/make_node.h"
#include "graph/ops.h"

namespace kerata::graph {

Values scan(const Values& operands, ScanSpec spec) {
  const Graph& body = *spec.body;
  const int carries = spec.carries;
  const Shape length{spec.length};
  if (spec.length < 1) reject("a scan needs at least one iteration, found {}", spec.length);
  if (operands.size() != body.parameters.size() || carries < 0 || spec.inputs < 0 ||
      carries + spec.inputs > std::ssize(operands) || carries > std::ssize(body.results)) {
    reject("a scan's body does not match its {} carries and {} inputs", carries, spec.inputs);
  }
  for (int i = 0; i < std::ssize(operands); ++i) {
    const Type& type = body.parameters[i]->type;
    const bool is_input = i >= carries && i < carries + spec.inputs;
    expect_type(Op::Scan, operands[i], is_input ? Type{type.dtype, length + type.shape} : type);
    if (i < carries && body.results[i]->type != type) {
      reject("a scan's carry {} goes in as {} but comes out as {}", i, type, body.results[i]->type);
    }
  }
  const Value loop = make_node(Op::Scan, {}, operands, std::move(spec));
  Values results;
  for (int i = 0; i < std::ssize(body.results); ++i) {
    const Type& type = body.results[i]->type;
    results.push_back(make_node(Op::Result, i < carries ? type : Type{type.dtype, length + type.shape}, {loop}, i));
  }
  return results;
}

Value stop_gradient(const Value& x) { return make_node(Op::StopGradient, x->type, {x}); }

Value alias(const Value& x) { return make_node(Op::Reshape, x->type, {x}); }

Value with_operands(const Value& value, Values operands) {
  if (operands == value->operands) return value;
  return make_node(value->op, value->type, std::move(operands), value->attributes);
}

}  // namespace kerata::graph
