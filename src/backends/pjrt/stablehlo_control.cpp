#include <algorithm>

#include "backends/pjrt/stablehlo_ops.h"
#include "core/format.h"

namespace kerata::backends::pjrt {
namespace {

graph::Type stacked(const graph::Type& row, std::int64_t rows) { return {row.dtype, Shape{rows} + row.shape}; }

// `operands`, followed by the index at which a row starts.
Ssas with_row_start(MlirWriter& out, Ssas operands, const Ssa& row, const graph::Type& type) {
  operands.push_back(row);
  operands.insert(operands.end(), type.shape.rank(), out.splat(0, kCounterType));
  return operands;
}

Ssa read_row(MlirWriter& out, const Ssa& rows, const Ssa& row, const graph::Type& type) {
  const graph::Type one = stacked(type, 1);
  const Ssa part = out.op("dynamic_slice", with_row_start(out, {rows}, row, type), tensor_type(one),
                          list_attribute("slice_sizes", one.shape.sizes()));
  return out.op("reshape", {part}, tensor_type(type));
}

Ssa write_row(MlirWriter& out, const Ssa& rows, const Ssa& row, const Ssa& value, const graph::Type& type) {
  const Ssa part = out.op("reshape", {value}, tensor_type(stacked(type, 1)));
  return out.op("dynamic_update_slice", with_row_start(out, {rows, part}, row, type), rows.type);
}

}  // namespace

Ssas write_scan(MlirWriter& out, const graph::Node& node, const Ssas& in, const Target& target,
                const NarrowStacks& narrow) {
  const auto& spec = node.get<graph::ScanSpec>();
  const graph::Graph& body = *node.bodies[0];
  const auto count = [&](std::int64_t value) { return out.splat(static_cast<double>(value), kCounterType); };
  const auto as = [&](const Ssa& x, const graph::Type& type) { return plain_convert(out, x, type.dtype, type.shape); };
  graph::Types read = types_of(body.parameters), written = types_of(body.results);
  Ssas stored = in;
  for (const std::size_t i : narrow.operands) {
    read[i].dtype = DType::BFloat16;
    stored[i] = as(in[i], stacked(read[i], spec.length));
  }
  for (const std::size_t i : narrow.results) written[i].dtype = DType::BFloat16;
  Ssas initial(in.begin(), in.begin() + spec.carries);
  for (std::size_t i = spec.carries; i < written.size(); ++i)
    initial.push_back(out.splat(0, stacked(written[i], spec.length)));
  Ssas results = out.loop(count(spec.length), initial, [&](const Ssa& index, const Ssas& carried) {
    const Ssa row = spec.reverse ? out.op("subtract", {count(spec.length - 1), index}, index.type) : index;
    Ssas arguments = in;
    std::copy_n(carried.begin(), spec.carries, arguments.begin());
    for (int i = spec.carries; i < spec.carries + spec.inputs; ++i)
      arguments[i] = as(read_row(out, stored[i], row, read[i]), body.parameters[i]->type);
    Ssas next = write_graph(out, body, arguments, target);
    for (std::size_t i = spec.carries; i < next.size(); ++i)
      next[i] = write_row(out, carried[i], row, as(next[i], written[i]), written[i]);
    return next;
  });
  for (const std::size_t i : narrow.results) results[i] = as(results[i], stacked(body.results[i]->type, spec.length));
  return results;
}

Ssas write_while(MlirWriter& out, const graph::Node& node, const Ssas& in, const Target& target) {
  const Ssas initial(in.begin(), in.begin() + std::ssize(node.bodies[1]->results));
  std::vector<std::string> regions;
  regions.reserve(node.bodies.size());
  for (const graph::Body& body : node.bodies) {
    regions.push_back(out.region(initial, [&](const Ssas& carried) {
      Ssas arguments = in;
      std::ranges::copy(carried, arguments.begin());
      return write_graph(out, *body, arguments, target);
    }));
  }
  return out.write("while", initial, types_of(initial), {}, join(regions));
}

Ssas write_cond(MlirWriter& out, const graph::Node& node, const Ssas& in, const Target& target) {
  // Any index that is out of range would take the last branch.
  const Ssa index = out.op("maximum", {in[0], out.splat(0, kCounterType)}, in[0].type);
  const Ssas arguments(in.begin() + 1, in.end());
  std::vector<std::string> branches, types;
  branches.reserve(node.bodies.size());
  for (const graph::Body& body : node.bodies) {
    branches.push_back(out.region({}, [&](const Ssas&) {
      Ssas results = write_graph(out, *body, arguments, target);
      types = types_of(results);
      return results;
    }));
  }
  return out.write("case", {index}, types, {}, join(branches));
}

Ssas write_call(MlirWriter& out, const graph::Node& node, const Ssas& in, const Target& target) {
  const Ssas arguments = in.empty() ? in : out.write("optimization_barrier", in, types_of(in));
  return write_graph(out, *node.bodies[0], arguments, target);
}

}  // namespace kerata::backends::pjrt
