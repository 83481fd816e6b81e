#include <fmt/ranges.h>

#include <limits>

#include "backends/pjrt/stablehlo_ops.h"
#include "core/format.h"

namespace kerata::backends::pjrt {
namespace {

using graph::Reduction;
using graph::Sizes;

struct Joining {
  std::string_view op;
  double start;
};

Joining joining_of(Reduction reduction) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  switch (reduction) {
    case Reduction::Max: return {"maximum", -kInfinity};
    case Reduction::Min: return {"minimum", kInfinity};
    case Reduction::Product: return {"multiply", 1};
    case Reduction::Sum: break;
  }
  return {"add", 0};
}

// For an integer type, infinity becomes its extreme.
Ssa reduction_start(MlirWriter& out, Reduction reduction, DType dtype) {
  return out.constant(Array::scalar(joining_of(reduction).start).astype(dtype));
}

// The same window, with a number for the batch and the channels too.
graph::PoolSpec over_all_axes(graph::PoolSpec spec) {
  const auto surround = [](Sizes& sizes, std::int64_t neutral) {
    sizes.insert(sizes.begin(), neutral);
    sizes.push_back(neutral);
  };
  surround(spec.window, 1);
  surround(spec.stride, 1);
  surround(spec.pad_low, 0);
  surround(spec.pad_high, 0);
  return spec;
}

std::string window_attributes(const graph::PoolSpec& spec) {
  return join({list_attribute("window_dimensions", spec.window), list_attribute("window_strides", spec.stride),
               padding_attribute(spec.pad_low, spec.pad_high)});
}

Ssa reduce_windows(MlirWriter& out, const graph::Type& result, const Ssa& x, const graph::PoolSpec& spec) {
  const Ssa start = reduction_start(out, spec.reduction, result.dtype);
  return out.op("reduce_window", {x, start}, tensor_type(result), window_attributes(spec),
                reduction_region(out, spec.reduction, result.dtype));
}

}  // namespace

std::string reduction_region(MlirWriter& out, Reduction reduction, DType dtype) {
  const Ssa scalar{.type = tensor_type({dtype, {}})};
  return out.region({scalar, scalar},
                    [&](const Ssas& pair) { return Ssas{out.op(joining_of(reduction).op, pair, scalar.type)}; });
}

Ssa write_reduce(MlirWriter& out, const graph::Type& result, const Ssa& x, const graph::ReduceSpec& spec) {
  const Ssa start = reduction_start(out, spec.reduction, result.dtype);
  return out.op("reduce", {x, start}, tensor_type(result), axes_attribute("dimensions", spec.axes),
                reduction_region(out, spec.reduction, result.dtype));
}

// XLA knows a window that is as long as its axis for a running sum, and computes it as a tree.
Ssa write_cumulate(MlirWriter& out, const graph::Node& node, const Ssas& in) {
  const auto& [reduction, axis, reverse] = node.get<graph::CumulateSpec>();
  const Sizes ones(node.shape().rank(), 1), zeros(node.shape().rank(), 0);
  graph::PoolSpec spec{reduction, ones, ones, zeros, zeros};
  spec.window[axis] = node.shape()[axis];
  (reverse ? spec.pad_high : spec.pad_low)[axis] = node.shape()[axis] - 1;
  return reduce_windows(out, node.type, in[0], spec);
}

Ssa write_collective(MlirWriter& out, const graph::Node& node, const Ssas& in, const Target& target) {
  if (target.replicas == 1) return in[0];
  std::string attributes =
      fmt::format("replica_groups = dense<[{}]> : tensor<1x{}xi64>", count_up(0, target.replicas), target.replicas);
  if (node.op == graph::Op::AllGather) {
    return out.op("all_gather", in, tensor_type(node.type), attributes + ", all_gather_dim = 0 : i64");
  }
  if (node.op == graph::Op::ReduceScatter) attributes += ", scatter_dimension = 0 : i64";
  return out.op(to_string(node.op), in, tensor_type(node.type), attributes,
                reduction_region(out, Reduction::Sum, node.dtype()));
}

Ssa write_reduce_window(MlirWriter& out, const graph::Node& node, const Ssas& in) {
  return reduce_windows(out, node.type, in[0], over_all_axes(node.get<graph::PoolSpec>()));
}

Ssa write_max_pool_grad(MlirWriter& out, const graph::Node& node, const Ssas& in) {
  const Ssa zero = out.splat(0, {node.dtype(), {}});
  const std::string pick =
      out.region({zero, zero}, [&](const Ssas& pair) { return Ssas{out.compare("GE", pair[0], pair[1])}; });
  return out.op("select_and_scatter", {in[0], in[1], zero}, in[0].type,
                window_attributes(over_all_axes(node.get<graph::PoolSpec>())),
                pick + ", " + reduction_region(out, Reduction::Sum, node.dtype()));
}

}  // namespace kerata::backends::pjrt
