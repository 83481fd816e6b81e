#include "backends/pjrt/stablehlo_ops.h"

#include <unordered_map>

#include "backends/pjrt/activations.h"
#include "core/format.h"

namespace kerata::backends::pjrt {
namespace {

using graph::Op;

// The plugin would crash as it folds a constant integer's division by 0.
Ssa write_division(MlirWriter& out, std::string_view name, const graph::Node& node, const Ssas& in) {
  if (is_float(node.dtype())) return out.op(name, in, in[0].type);
  const Ssa zero = out.splat(0, node.type);
  const Ssa by_zero = out.compare("EQ", in[1], zero, node.shape());
  const Ssa divided = out.op(name, {in[0], out.select(by_zero, out.splat(1, node.type), in[1])}, zero.type);
  return out.select(by_zero, node.op == Op::Divide ? out.op("not", {zero}, zero.type) : in[0], divided);
}

// Each value of the node. For a Result, `in` holds those of its operand.
Ssas write_node(MlirWriter& out, const graph::Node& node, const Ssas& in, const Target& target) {
  if (!has_trait(node.op, graph::kSeveralResults) && node.shape().elements() == 0) return {out.splat(0, node.type)};
  const auto op = [&](std::string_view name, std::string_view attributes = {}) {
    return Ssas{out.op(name, in, tensor_type(node.type), attributes)};
  };
  const auto compare = [&](std::string_view how) { return Ssas{out.compare(how, in[0], in[1], node.shape())}; };
  switch (node.op) {
    case Op::Parameter: break;
    case Op::Constant: return {out.constant(node.get<Array>())};
    case Op::Iota: return {out.iota(node.type, node.get<int>())};
    case Op::ReplicaId: return target.replicas == 1 ? Ssas{out.splat(0, node.type)} : op("replica_id");

    case Op::Negate: return op("negate");
    case Op::Abs: return op("abs");
    case Op::Sign: return op("sign");
    case Op::Floor: return op("floor");
    case Op::Round: return op("round_nearest_even");
    case Op::Exp: return op("exponential");
    case Op::Expm1: return op("exponential_minus_one");
    case Op::Log: return op("log");
    case Op::Log1p: return op("log_plus_one");
    case Op::Sqrt: return op("sqrt");
    case Op::Rsqrt: return op("rsqrt");
    case Op::Tanh: return op("tanh");
    case Op::Logistic: return op("logistic");
    case Op::Erf: return op("chlo.erf");
    case Op::Sin: return op("sine");
    case Op::Cos: return op("cosine");
    case Op::Not: return op("not");

    // XLA gives a shift past 31 the graph's meaning on every device.
    case Op::Add: return op("add");
    case Op::Subtract: return op("subtract");
    case Op::Multiply: return op("multiply");
    case Op::Divide: return {write_division(out, "divide", node, in)};
    case Op::Remainder: return {write_division(out, "remainder", node, in)};
    case Op::Power: return op("power");
    case Op::Atan2: return op("atan2");
    case Op::Maximum: return op("maximum");
    case Op::Minimum: return op("minimum");
    case Op::And: return op("and");
    case Op::Or: return op("or");
    case Op::Xor: return op("xor");
    case Op::ShiftLeft: return op("shift_left");
    case Op::ShiftRight: return op(node.dtype() == DType::Int32 ? "shift_right_arithmetic" : "shift_right_logical");

    case Op::Equal: return compare("EQ");
    case Op::NotEqual: return compare("NE");
    case Op::Less: return compare("LT");
    case Op::LessEqual: return compare("LE");
    case Op::Select: return op("select");
    case Op::Convert: return {write_convert(out, node, in)};
    case Op::Bitcast: return op("bitcast_convert");

    case Op::Broadcast: return op("broadcast_in_dim", axes_attribute("broadcast_dimensions", node.get<Axes>()));
    case Op::Reshape: return op("reshape");
    case Op::Transpose: return op("transpose", axes_attribute("permutation", node.get<Axes>()));
    case Op::Reverse: return op("reverse", axes_attribute("dimensions", node.get<Axes>()));
    case Op::Slice: {
      const auto& spec = node.get<graph::SliceSpec>();
      return op("slice", join({list_attribute("start_indices", spec.start), list_attribute("limit_indices", spec.limit),
                               list_attribute("strides", spec.stride)}));
    }
    case Op::Pad: {
      const auto& spec = node.get<graph::PadSpec>();
      return {out.op("pad", {in[0], out.splat(0, {node.dtype(), {}})}, tensor_type(node.type),
                     join({list_attribute("edge_padding_low", spec.low), list_attribute("edge_padding_high", spec.high),
                           list_attribute("interior_padding", spec.interior)}))};
    }
    case Op::Concatenate: return op("concatenate", fmt::format("dimension = {} : i64", node.get<int>()));
    case Op::StopGradient: return in;

    case Op::DynamicSlice: return op("dynamic_slice", list_attribute("slice_sizes", node.shape().sizes()));
    case Op::DynamicUpdateSlice: return op("dynamic_update_slice");
    case Op::Gather: return {write_gather(out, node, in)};
    case Op::Scatter: return {write_scatter(out, node, in)};
    case Op::Sort: return write_sort(out, node, in);

    case Op::Reduce: return {write_reduce(out, node.type, in[0], node.get<graph::ReduceSpec>())};
    case Op::Cumulate: return {write_cumulate(out, node, in)};
    case Op::AllReduce:
    case Op::ReduceScatter:
    case Op::AllGather: return {write_collective(out, node, in, target)};
    case Op::ReduceWindow: return {write_reduce_window(out, node, in)};
    case Op::MaxPoolGrad: return {write_max_pool_grad(out, node, in)};
    case Op::Dot:
    case Op::Conv:
    case Op::ConvInputGrad:
    case Op::ConvKernelGrad: return {write_product(out, node, in, target)};

    case Op::Scan: return write_scan(out, node, in, target);
    case Op::While: return write_while(out, node, in, target);
    case Op::Cond: return write_cond(out, node, in, target);
    case Op::Call: return write_call(out, node, in, target);
    case Op::Composite: return write_graph(out, *node.bodies[0], in, target);
    case Op::Result: return {in.at(node.get<int>())};
  }
  reject("the graph depends on a parameter that it does not list");
}

// The node's value, rounded to bfloat16 and widened again. XLA stores it in between.
Ssa write_rounded(MlirWriter& out, const graph::Node& node, Ssas in, const Target& target) {
  if (has_trait(node.op, graph::kProduct)) return write_product(out, node, in, target, true);
  const auto as = [&](const Ssa& x, DType dtype) { return plain_convert(out, x, dtype, node.shape()); };
  const bool picks = node.op == Op::MaxPoolGrad || node.op == Op::Scatter ||
                     (node.op == Op::ReduceWindow && node.get<graph::PoolSpec>().reduction == graph::Reduction::Max);
  if (!picks) return as(as(write_node(out, node, in, target)[0], DType::BFloat16), DType::Float32);
  // No conversion is fused into these, so they are computed in bfloat16.
  for (std::size_t i = 0; i < in.size(); ++i) {
    if (is_float(node.operands[i]->dtype()))
      in[i] = plain_convert(out, in[i], DType::BFloat16, node.operands[i]->shape());
  }
  const graph::Node narrow(node.op, {DType::BFloat16, node.shape()}, node.operands, node.attributes);
  return as(write_node(out, narrow, in, target)[0], DType::Float32);
}

// By scan.
std::unordered_map<const graph::Node*, NarrowStacks> narrow_stacks(const graph::Values& nodes,
                                                                   const graph::NodeSet& narrow) {
  std::unordered_map<const graph::Node*, NarrowStacks> stacks;
  for (const graph::Value& node : nodes) {
    const graph::Node& loop = node->op == Op::Result ? *node->operands[0] : *node;
    if (loop.op != Op::Scan) continue;
    const auto& spec = loop.get<graph::ScanSpec>();
    if (node->op == Op::Result && narrow.contains(*node) && node->get<int>() >= spec.carries)
      stacks[&loop].results.insert(node->get<int>());
    for (int i = spec.carries; node->op == Op::Scan && i < spec.carries + spec.inputs; ++i) {
      if (narrow.contains(*loop.operands[i])) stacks[&loop].operands.insert(i);
    }
  }
  return stacks;
}

}  // namespace

Ssas write_graph(MlirWriter& out, const graph::Graph& graph, const Ssas& arguments, const Target& target) {
  const graph::NodeSet narrow = target.precision == Precision::BF16 ? bf16_activations(graph) : graph::NodeSet();
  std::unordered_map<const graph::Node*, Ssas> written;
  for (std::size_t i = 0; i < arguments.size(); ++i) written[graph.parameters[i].get()] = {arguments[i]};
  const auto look_up = [&](const graph::Values& values) {
    Ssas found;
    found.reserve(values.size());
    for (const graph::Value& value : values) found.push_back(written.at(value.get()).front());
    return found;
  };
  const graph::Values order = graph::topological_order(graph.results);
  std::unordered_map<const graph::Node*, NarrowStacks> stacks = narrow_stacks(order, narrow);
  for (const graph::Value& node : order) {
    if (written.contains(node.get())) continue;
    const Ssas in = node->op == Op::Result ? written.at(node->operands[0].get()) : look_up(node->operands);
    if (node->op == Op::Scan) {
      written[node.get()] = write_scan(out, *node, in, target, stacks[node.get()]);
    } else {
      written[node.get()] =
          narrow.contains(*node) ? Ssas{write_rounded(out, *node, in, target)} : write_node(out, *node, in, target);
    }
  }
  return look_up(graph.results);
}

}  // namespace kerata::backends::pjrt
