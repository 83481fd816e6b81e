#include "backends/pjrt/stablehlo_ops.h"

#include <fmt/ranges.h>

#include <limits>
#include <numeric>

#include "core/format.h"

namespace kerata::backends::pjrt {
namespace {

using graph::Op;
using graph::Reduction;
using graph::Sizes;

// For ops without attributes. Most have the same name in StableHLO.
std::string_view plain_op_name(Op op) {
  switch (op) {
    case Op::Exp: return "exponential";
    case Op::Expm1: return "exponential_minus_one";
    case Op::Log1p: return "log_plus_one";
    case Op::Sin: return "sine";
    case Op::Cos: return "cosine";
    case Op::Erf: return "chlo.erf";
    case Op::ShiftRight: return "shift_right_logical";
    default: return to_string(op);
  }
}

Sizes count_up(std::int64_t first, std::int64_t limit) {
  Sizes values(limit - first);
  std::iota(values.begin(), values.end(), first);
  return values;
}

std::string axes_attribute(std::string_view name, const Axes& axes) {
  return list_attribute(name, Sizes(axes.begin(), axes.end()));
}

Ssa reduction_start(MlirWriter& out, Reduction reduction, DType dtype) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const double start = reduction == Reduction::Sum ? 0 : reduction == Reduction::Max ? -kInfinity : kInfinity;
  return out.constant(Array::scalar(start).astype(dtype));  // For an integer type, infinity becomes its extreme.
}

std::string reduction_region(MlirWriter& out, Reduction reduction, DType dtype) {
  const Ssa scalar{.type = tensor_type({dtype, {}})};
  const char* name = reduction == Reduction::Sum ? "add" : reduction == Reduction::Max ? "maximum" : "minimum";
  return out.region({scalar, scalar}, [&](const Ssas& pair) { return Ssas{out.op(name, pair, scalar.type)}; });
}

std::string window_attributes(const graph::PoolSpec& spec) {
  return join({list_attribute("window_dimensions", {1, spec.window[0], spec.window[1], 1}),
               list_attribute("window_strides", {1, spec.stride[0], spec.stride[1], 1}),
               fmt::format("padding = dense<[[0, 0], [{}, {}], [{}, {}], [0, 0]]> : tensor<4x2xi64>", spec.pad_low[0],
                           spec.pad_high[0], spec.pad_low[1], spec.pad_high[1])});
}

Ssa write_max_pool_grad(MlirWriter& out, const graph::Node& node, const Ssas& in) {
  const Ssa zero = out.splat(0, {});
  const std::string pick =
      out.region({zero, zero}, [&](const Ssas& pair) { return Ssas{out.compare("GE", pair[0], pair[1])}; });
  return out.op("select_and_scatter", {in[0], in[1], zero}, in[0].type, window_attributes(node.get<graph::PoolSpec>()),
                pick + ", " + reduction_region(out, Reduction::Sum, DType::Float32));
}

Ssa write_gather(MlirWriter& out, const graph::Node& node, const Ssas& in) {
  return out.op(
      "gather", in, tensor_type(node.type),
      fmt::format("dimension_numbers = #stablehlo.gather<offset_dims = {}, collapsed_slice_dims = [0], "
                  "start_index_map = [0], index_vector_dim = 1>, {}",
                  count_up(1, node.shape().rank()), list_attribute("slice_sizes", node.shape().with(0, 1).sizes())));
}

Ssa write_scatter_add(MlirWriter& out, const graph::Node& node, const Ssas& in) {
  // StableHLO's scatter drops the rows that its gather would clamp.
  const graph::Type index{DType::Int32, {}};
  const Ssa rows = out.op("clamp", {out.splat(0, index), in[1], out.splat(node.shape()[0] - 1, index)}, in[1].type);
  const Ssa zeros = out.splat(0, node.type);
  return out.op("scatter", {in[0], rows, in[2]}, zeros.type,
                fmt::format("scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = {}, "
                            "inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>",
                            count_up(1, node.shape().rank())),
                reduction_region(out, Reduction::Sum, DType::Float32));
}

}  // namespace

std::string list_attribute(std::string_view name, const Sizes& values) {
  return fmt::format("{} = array<i64{}{}>", name, values.empty() ? "" : ": ", fmt::join(values, ", "));
}

Ssa write_op(MlirWriter& out, const graph::Node& node, const Ssas& in, const Target& target) {
  if (node.shape().elements() == 0) return out.splat(0, node.type);
  const std::string type = tensor_type(node.type);
  switch (node.op) {
    case Op::Constant: return out.constant(node.get<Array>());
    case Op::Iota: return out.op("iota", {}, type, fmt::format("iota_dimension = {} : i64", node.get<int>()));
    case Op::ReplicaId: return target.replicas == 1 ? out.splat(0, node.type) : out.op("replica_id", {}, type);
    case Op::Equal: return out.compare("EQ", in[0], in[1], node.shape());
    case Op::NotEqual: return out.compare("NE", in[0], in[1], node.shape());
    case Op::Less: return out.compare("LT", in[0], in[1], node.shape());
    case Op::LessEqual: return out.compare("LE", in[0], in[1], node.shape());
    case Op::Broadcast:
      return out.op("broadcast_in_dim", in, type, axes_attribute("broadcast_dimensions", node.get<Axes>()));
    case Op::Transpose: return out.op("transpose", in, type, axes_attribute("permutation", node.get<Axes>()));
    case Op::Reverse: return out.op("reverse", in, type, axes_attribute("dimensions", node.get<Axes>()));
    case Op::Slice: {
      const auto& spec = node.get<graph::SliceSpec>();
      return out.op("slice", in, type,
                    join({list_attribute("start_indices", spec.start), list_attribute("limit_indices", spec.limit),
                          list_attribute("strides", spec.stride)}));
    }
    case Op::Pad: {
      const auto& spec = node.get<graph::PadSpec>();
      return out.op("pad", {in[0], out.splat(0, {node.dtype(), {}})}, type,
                    join({list_attribute("edge_padding_low", spec.low), list_attribute("edge_padding_high", spec.high),
                          list_attribute("interior_padding", spec.interior)}));
    }
    case Op::DynamicSlice:
      return out.op("dynamic_slice", in, type, list_attribute("slice_sizes", node.shape().sizes()));
    case Op::Concatenate: return out.op("concatenate", in, type, fmt::format("dimension = {} : i64", node.get<int>()));
    case Op::Gather: return write_gather(out, node, in);
    case Op::Scatter: return write_scatter_add(out, node, in);
    case Op::Reduce: {
      const auto& [reduction, axes] = node.get<graph::ReduceSpec>();
      const Ssa start = reduction_start(out, reduction, node.dtype());
      return out.op("reduce", {in[0], start}, type, axes_attribute("dimensions", axes),
                    reduction_region(out, reduction, node.dtype()));
    }
    case Op::ReduceWindow: {
      const auto& spec = node.get<graph::PoolSpec>();
      const Ssa start = reduction_start(out, spec.reduction, node.dtype());
      return out.op("reduce_window", {in[0], start}, type, window_attributes(spec),
                    reduction_region(out, spec.reduction, node.dtype()));
    }
    case Op::MaxPoolGrad: return write_max_pool_grad(out, node, in);
    case Op::Dot:
    case Op::Conv:
    case Op::ConvInputGrad:
    case Op::ConvKernelGrad: return write_product(out, node, in, target);
    case Op::AllReduce:
      if (target.replicas == 1) return in[0];
      return out.op(
          "all_reduce", in, type,
          fmt::format("replica_groups = dense<[{}]> : tensor<1x{}xi64>", count_up(0, target.replicas), target.replicas),
          reduction_region(out, Reduction::Sum, node.dtype()));
    case Op::StopGradient: return in[0];
    default: return out.op(plain_op_name(node.op), in, type);
  }
}

}  // namespace kerata::backends::pjrt
