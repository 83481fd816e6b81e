#include <set>
#include "backends/onnx/item.h"
#include "backends/onnx/onnx.h"
#include "core/format.h"

namespace kerata::backends::onnx {
namespace {

using graph::Op;

Item write_constant(Builder& b, const graph::OpenNode& node) {
  if (!node.scalar) return {node, node.constant};
  const auto [size, factor, power] = *node.scalar;
  Name value = b.size_as_scalar(size);
  if (factor != 1 || power != 1) {
    value = b.add("Mul", {b.add("Pow", {b.cast(value, type_code(DType::Float32)), b.scalar(power)}), b.scalar(factor)});
  }
  return {node, b.cast(value, type_code(node.dtype))};
}

std::vector<Item> write_node(const Step& step) {
  switch (step.node.op) {
    case Op::Constant: return {write_constant(step.builder, step.node)};
    case Op::ReplicaId: return {{step.node, Array::scalar(0, step.node.dtype)}};
    case Op::StopGradient:
    case Op::AllReduce: return {*step.operands[0]};
    case Op::ReduceScatter:
    case Op::AllGather: reject("ONNX has no counterpart of {}", to_string(step.node.op));
    case Op::Iota:
    case Op::Broadcast:
    case Op::Reshape:
    case Op::Transpose:
    case Op::Reverse:
    case Op::Slice:
    case Op::Pad:
    case Op::Concatenate: return {write_move(step)};
    case Op::DynamicSlice:
    case Op::DynamicUpdateSlice:
    case Op::Gather:
    case Op::Scatter: return {write_indexing(step)};
    case Op::Sort: return write_sort(step);
    case Op::Reduce:
    case Op::Cumulate: return {write_reduction(step)};
    case Op::ReduceWindow:
    case Op::Dot:
    case Op::Conv:
    case Op::ConvInputGrad: return {write_window_or_product(step)};
    case Op::Scan:
    case Op::While:
    case Op::Cond:
    case Op::Call:
    case Op::Composite: return write_control(step);
    case Op::Parameter:
    case Op::Result:
    case Op::MaxPoolGrad:
    case Op::ConvKernelGrad: break; KERATA_ELEMENTWISE_OPS(KERATA_CASE) return {write_elementwise(step)};
  }
  step.refuse();
}

std::vector<bool> needed_for(const graph::OpenBody& body, std::span<const std::size_t> results) {
  std::vector<bool> is_needed(body.nodes.size());
  for (const std::size_t result : results) is_needed[result] = true;
  for (std::size_t i = body.nodes.size(); i-- > 0;) {
    for (const std::size_t operand : body.nodes[i].operands) is_needed[operand] = is_needed[operand] || is_needed[i];
  }
  return is_needed;
}

// Those that a report compares with their limit, and positions, which a trace checks by their number.
std::vector<bool> checked_indices(const graph::OpenBody& body, std::size_t reports) {
  const std::vector<bool> is_reported = needed_for(body, std::span(body.results).first(reports));
  std::vector<bool> is_checked(body.nodes.size());
  for (std::size_t i = 0; i < body.nodes.size(); ++i) {
    if (is_reported[i] && body.nodes[i].op == Op::Less) is_checked[body.nodes[i].operands[0]] = true;
  }
  for (std::size_t i = 0; i < body.nodes.size(); ++i) {
    const graph::OpenNode& node = body.nodes[i];
    const bool passes_on = node.op == Op::Convert || has_trait(node.op, graph::kView);
    if (node.op == Op::Iota || (passes_on && is_checked[node.operands[0]])) is_checked[i] = true;
  }
  return is_checked;
}

// A value may have only one name, and a model's output may be called as an input is.
Names distinct(Names names, std::set<Name>& taken, std::string_view kind) {
  for (Name& name : names) {
    while (name.empty() || !taken.insert(name).second) name += kind;
  }
  return names;
}

std::string write_model(const graph::OpenGraph& open_graph, const Ints& example, const Description& description) {
  if (description.opset != 0 && (description.opset < kLeastOpset || description.opset > kMostOpset))
    reject("the opset must be from {} to {}, but is {}", kLeastOpset, kMostOpset, description.opset);
  std::set<Name> taken;
  const Names inputs = distinct(description.input_names, taken, "_input"),
              outputs = distinct(description.output_names, taken, "_output");
  std::string prefix = "_";
  while (std::ranges::any_of(taken, [&](const Name& name) { return name.starts_with(prefix); })) prefix += '_';

  Builder builder(open_graph, example, description.opset != 0 ? description.opset : kMostOpset, prefix);
  std::vector<Item> arguments;
  for (const Name& name : inputs) {
    const graph::OpenNode& node = open_graph.main().nodes[arguments.size()];
    arguments.emplace_back(node, builder.add_input(name, type_code(node.dtype), node.shape));
  }
  std::vector<Item> results = write_body(builder, open_graph.main(), arguments, description.has_report ? 1 : 0);
  for (std::size_t i = 0; i < results.size(); ++i)
    builder.add_output(results[i].whole(builder), outputs[i], type_code(results[i].dtype()), results[i].node->shape);

  ::onnx::ModelProto model;
  const int opset = std::max(builder.opset(), description.opset);
  model.add_opset_import()->set_version(opset);
  model.set_ir_version(std::array{8, 9, 9, 10, 10, 11}[opset - kLeastOpset]);
  model.set_producer_name("Kerata");
  model.set_producer_version(description.version);
  for (const auto& [key, value] : description.metadata) {
    ::onnx::StringStringEntryProto& entry = *model.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  *model.mutable_graph() = std::move(builder).finish();
  model.mutable_graph()->set_name(description.name.empty() ? "model" : description.name);
  if (model.ByteSizeLong() > INT32_MAX)
    reject("it takes {}, and one ONNX file holds 2 GB", format_bytes(model.ByteSizeLong()));
  return model.SerializeAsString();
}

}  // namespace

// Only what the results need is written, so a part that ONNX lacks does no harm unless it is used.
std::vector<Item> write_body(Builder& builder, const graph::OpenBody& body, std::vector<Item> arguments,
                             std::size_t reports) {
  const std::span<const std::size_t> wanted = std::span(body.results).subspan(reports);
  const std::vector<bool> is_needed = needed_for(body, wanted), is_checked = checked_indices(body, reports);
  std::vector<std::vector<Item>> made(body.nodes.size());
  for (std::size_t i = 0; i < body.nodes.size(); ++i) {
    const graph::OpenNode& node = body.nodes[i];
    if (!is_needed[i]) continue;
    std::vector<Ints> lists;
    lists.reserve(node.fields.size());
    for (const std::vector<graph::Size>& field : node.fields) lists.push_back(builder.examples(field));
    Step step{builder, node, {}, graph::with_field_lists(graph::blank_attributes(node.op), lists)};
    if (node.op == Op::Parameter || node.op == Op::Result) {
      made[i] = {node.op == Op::Parameter ? arguments[i] : made[node.operands[0]].at(step.get<int>())};
      made[i][0].node = &node;
    } else {
      for (const std::size_t operand : node.operands) step.operands.push_back(made[operand].data());
      made[i] = write_node(step);
    }
    made[i][0].is_checked = is_checked[i];
  }
  std::vector<Item> results;
  for (const std::size_t result : wanted) results.push_back(made[result][0]);
  return results;
}

}  // namespace kerata::backends::onnx

extern "C" void kerata_write_onnx(const kerata::graph::OpenGraph& graph, const kerata::graph::Sizes& example,
                                  const kerata::backends::onnx::Description& description, std::string& bytes) {
  bytes = kerata::backends::onnx::write_model(graph, example, description);
}
