#include <fmt/ranges.h>

#include "backends/pjrt/stablehlo_ops.h"
#include "core/format.h"

namespace kerata::backends::pjrt {
namespace {

using graph::Combine;
using graph::Reduction;

// A table is (batch..., rows, row...), and its indices are (batch..., count).
struct Indexing {
  Indexing(graph::Type table, const Shape& indices)
      : table(std::move(table)), indices{DType::Int32, indices}, axis(indices.rank() - 1) {}

  std::int64_t rows() const { return table.shape[axis]; }
  std::int64_t count() const { return indices.shape[axis]; }
  graph::Sizes batch_axes() const { return count_up(0, axis); }
  graph::Sizes row_axes() const { return count_up(axis + 1, table.shape.rank()); }

  graph::Type table, indices;
  int axis;
};

Ssa gather_rows(MlirWriter& out, const Indexing& at, const Ssa& table, const Ssa& indices) {
  graph::Sizes one_row = at.table.shape.sizes();
  std::fill_n(one_row.begin(), at.axis + 1, 1);
  const std::string batching =
      at.axis == 0 ? ""
                   : fmt::format("operand_batching_dims = {0}, start_indices_batching_dims = {0}, ", at.batch_axes());
  return out.op("gather", {table, indices}, tensor_type({at.table.dtype, at.table.shape.with(at.axis, at.count())}),
                fmt::format("dimension_numbers = #stablehlo.gather<offset_dims = {0}, collapsed_slice_dims = [{1}], "
                            "{2}start_index_map = [{1}], index_vector_dim = {3}>, {4}",
                            at.row_axes(), at.axis, batching, at.axis + 1, list_attribute("slice_sizes", one_row)));
}

std::string combining_region(MlirWriter& out, Combine combine, DType dtype) {
  switch (combine) {
    case Combine::Add: return reduction_region(out, Reduction::Sum, dtype);
    case Combine::Max: return reduction_region(out, Reduction::Max, dtype);
    case Combine::Min: return reduction_region(out, Reduction::Min, dtype);
    case Combine::Multiply: return reduction_region(out, Reduction::Product, dtype);
    case Combine::Set: break;
  }
  const Ssa scalar{.type = tensor_type({dtype, {}})};
  return out.region({scalar, scalar}, [](const Ssas& pair) { return Ssas{pair[1]}; });
}

// It drops an update whose index is out of range, and applies the others in any order.
Ssa scatter_rows(MlirWriter& out, const Indexing& at, const Ssas& in, Combine combine) {
  const std::string batching =
      at.axis == 0 ? ""
                   : fmt::format("input_batching_dims = {0}, scatter_indices_batching_dims = {0}, ", at.batch_axes());
  return out.op("scatter", in, in[0].type,
                fmt::format("scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = {0}, "
                            "inserted_window_dims = [{1}], {2}scatter_dims_to_operand_dims = [{1}], "
                            "index_vector_dim = {3}>",
                            at.row_axes(), at.axis, batching, at.axis + 1),
                combining_region(out, combine, at.table.dtype));
}

// For each index, the place of the last one that equals it. A few are compared in pairs, so that a small update of a
// large table costs little. Many leave their places in a list of the rows.
Ssa last_equal_places(MlirWriter& out, const Indexing& at, const Ssa& indices, const Ssa& places) {
  if (at.count() * at.count() > at.rows()) {
    const Indexing list({DType::Int32, at.indices.shape.with(at.axis, at.rows())}, at.indices.shape);
    return gather_rows(out, list, scatter_rows(out, list, {out.splat(0, list.table), indices, places}, Combine::Max),
                       indices);
  }
  const graph::Type pairs{DType::Int32, at.indices.shape + Shape{at.count()}};
  graph::Sizes axes = count_up(0, at.axis + 1);
  const Ssa own = out.broadcast(indices, pairs, axes);
  ++axes.back();
  const Ssa equal = out.compare("EQ", own, out.broadcast(indices, pairs, axes), pairs.shape);
  return write_reduce(out, at.indices, out.select(equal, out.iota(pairs, at.axis + 1), out.splat(0, pairs)),
                      {Reduction::Max, {at.axis + 1}});
}

// `indices`, with each that comes again later moved out of range.
Ssa only_last_of_each(MlirWriter& out, const Indexing& at, const Ssa& indices) {
  const Ssa places = out.iota(at.indices, at.axis);
  const Ssa is_last = out.compare("EQ", last_equal_places(out, at, indices, places), places, at.indices.shape);
  return out.select(is_last, indices, out.splat(static_cast<double>(at.rows()), at.indices));
}

}  // namespace

Ssa write_gather(MlirWriter& out, const graph::Node& node, const Ssas& in) {
  return gather_rows(out, {node.operands[0]->type, node.operands[1]->shape()}, in[0], in[1]);
}

Ssa write_scatter(MlirWriter& out, const graph::Node& node, const Ssas& in) {
  const Indexing at(node.type, node.operands[1]->shape());
  if (at.count() == 0) return in[0];
  const Combine combine = node.get<Combine>();
  const Ssa last_row = out.splat(static_cast<double>(at.rows() - 1), kCounterType);
  Ssa indices = out.op("clamp", {out.splat(0, kCounterType), in[1], last_row}, in[1].type);
  if (combine == Combine::Set && at.count() > 1) indices = only_last_of_each(out, at, indices);
  return scatter_rows(out, at, {in[0], indices, in[2]}, combine);
}

Ssas write_sort(MlirWriter& out, const graph::Node& node, const Ssas& in) {
  const auto& [dtype, shape] = node.operands[0]->type;
  const graph::Type places{DType::Int32, shape};
  if (shape.elements() == 0) return {in[0], out.splat(0, places)};
  const Ssa key{.type = tensor_type({dtype, {}})}, place{.type = tensor_type(kCounterType)};
  const std::string comes_first = out.region({key, key, place, place}, [&, floats = is_float(dtype)](const Ssas& pair) {
    const Ssa &a = pair[0], &b = pair[1];
    const Ssa less = out.compare("LT", a, b);
    if (!floats) return Ssas{less};
    const Ssa only_b_is_nan = out.op("and", {out.compare("EQ", a, a), out.compare("NE", b, b)}, less.type);
    return Ssas{out.op("or", {less, only_b_is_nan}, less.type)};
  });
  const Ssas operands{in[0], out.iota(places, shape.rank() - 1)};
  return out.write("sort", operands, types_of(operands),
                   fmt::format("dimension = {} : i64, is_stable = true", shape.rank() - 1), comes_first);
}

}  // namespace kerata::backends::pjrt
