#include "backends/onnx/item.h"

namespace kerata::backends::onnx {
namespace {

using graph::Op;

const graph::OpenBody& body_of(const Step& step, std::size_t index) {
  return step.builder.open_graph.bodies[step.node.bodies[index]];
}

// A body sees what is around it. Those are copies, so that a form which a body makes stays in it.
std::vector<Item> with_operands(std::vector<Item> first, const Step& step, std::size_t from) {
  for (std::size_t i = from; i < step.operands.size(); ++i) first.push_back(*step.operands[i]);
  return first;
}

std::vector<Item> add_inputs(Builder& b, const graph::OpenBody& body, std::size_t count) {
  std::vector<Item> inputs;
  for (const graph::OpenNode& node : std::span(body.nodes).first(count))
    inputs.emplace_back(node, b.add_input("", type_code(node.dtype), node.shape));
  return inputs;
}

void add_outputs(Builder& b, std::vector<Item> results) {
  for (Item& result : results) b.add_output(result.whole(b), "", type_code(result.dtype()), result.node->shape);
}

// Their Result nodes give them their types.
std::vector<Item> as_results(const Step& step, const Names& names) {
  std::vector<Item> results;
  for (const Name& name : names) results.emplace_back(step.node, name);
  return results;
}

std::vector<Item> scan(const Step& step) {
  Builder& b = step.builder;
  const auto& spec = step.get<graph::ScanSpec>();
  const graph::OpenBody& body = body_of(step, 0);
  const std::size_t passed = spec.carries + spec.inputs, stacked = body.results.size() - spec.carries;
  Names inputs;
  for (std::size_t i = 0; i < passed; ++i) inputs.push_back(step.whole(i));
  // ONNX takes the length from an input.
  if (spec.inputs == 0) inputs.push_back(b.add("Expand", {b.integer(0), b.sizes(step.node.fields[0])}));
  const std::int64_t scanned = std::max(spec.inputs, 1), direction = spec.reverse ? 1 : 0;
  Attributes attributes{{"num_scan_inputs", scanned}, {"scan_input_directions", Ints(scanned, direction)}};
  if (stacked > 0) attributes.emplace_back("scan_output_directions", Ints(stacked, direction));
  attributes.emplace_back("body", b.body([&] {
    std::vector<Item> arguments = add_inputs(b, body, passed);
    if (spec.inputs == 0) b.add_input("", kInt64, {});
    add_outputs(b, write_body(b, body, with_operands(std::move(arguments), step, passed)));
  }));
  return as_results(step, b.add_several("Scan", inputs, body.results.size(), attributes));
}

std::vector<Item> while_loop(const Step& step) {
  Builder& b = step.builder;
  const graph::OpenBody &condition = body_of(step, 0), &body = body_of(step, 1);
  const std::size_t carries = body.results.size();
  Names inputs{"", write_body(b, condition, with_operands({}, step, 0))[0].whole(b)};
  for (std::size_t i = 0; i < carries; ++i) inputs.push_back(step.whole(i));
  const ::onnx::GraphProto graph = b.body([&] {
    b.add_input("", kInt64, {});
    b.add_input("", type_code(DType::Bool), {});
    const std::vector<Item> next = write_body(b, body, with_operands(add_inputs(b, body, carries), step, carries));
    add_outputs(b, write_body(b, condition, with_operands(next, step, carries)));
    add_outputs(b, next);
  });
  return as_results(step, b.add_several("Loop", inputs, carries, {{"body", graph}}));
}

// Among the branches from `first` on.
std::vector<Item> branch(const Step& step, const Name& index, std::size_t first) {
  Builder& b = step.builder;
  const graph::OpenBody& body = body_of(step, first);
  const auto taken = [&] { return write_body(b, body, with_operands({}, step, 1)); };
  if (first + 1 == step.node.bodies.size()) return taken();
  const Name is_taken = b.add("LessOrEqual", {index, b.scalar(static_cast<double>(first), DType::Int32)});
  const Names names = b.add_several("If", {is_taken}, body.results.size(),
                                    {{"then_branch", b.body([&] { add_outputs(b, taken()); })},
                                     {"else_branch", b.body([&] { add_outputs(b, branch(step, index, first + 1)); })}});
  std::vector<Item> results;
  results.reserve(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) results.emplace_back(body.nodes[body.results[i]], names[i]);
  return results;
}

}  // namespace

std::vector<Item> write_control(const Step& step) {
  if (step.node.op == Op::Scan) return scan(step);
  if (step.node.op == Op::While) return while_loop(step);
  if (step.node.op == Op::Cond) return branch(step, step.whole(0), 0);
  if (step.node.op == Op::Composite) {
    if (std::vector<Item> results = write_composite(step); !results.empty()) return results;
  }
  return write_body(step.builder, body_of(step, 0), with_operands({}, step, 0));
}

}  // namespace kerata::backends::onnx
