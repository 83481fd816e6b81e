#include "core/format.h"
#include "kerata/ops.h"
#include "tensor/operation.h"
#include "tensor/ops/gathers.h"
#include "tensor/ops/layout.h"

namespace kerata {

void list_options(auto& option, UniqueOptions& options) {
  option("sorted", options.sorted);
  option("return_index", options.return_index);
  option("return_inverse", options.return_inverse);
  option("return_counts", options.return_counts);
  option("axis", options.axis);
  option("size", options.size);
  option("fill_value", options.fill_value);
}

namespace {

// The order of a matrix's rows, as of words in a dictionary: one stable sort for each column, from the last.
Tensor lexical_order(const Tensor& rows) {
  if (rows.shape()[1] == 1) return argsort(rows, std::nullopt);
  const auto sort_by = [](const Tensors& order, const Tensors& column) {
    return ScanResult{{tensor::take_clamped(order[0], argsort(tensor::take_clamped(column[0], order[0])))}};
  };
  return scan(sort_by, {arange(rows.shape()[0])}, {transpose(rows)}, true).carries[0];
}

// For each row of a sorted matrix, how many distinct ones come before it.
Tensor group_numbers(const Tensor& sorted) {
  const std::int64_t count = sorted.shape()[0];
  const Tensor later = slice(sorted, 0, 1, count), differs = any(later != slice(sorted, 0, 0, -1), 1);
  return cumsum(pad(differs, {{count > 0 ? 1 : 0, 0}}));
}

}  // namespace

Tensors unique(const Tensor& x, const UniqueOptions& options) {
  KERATA_OPERATION("numpy.Unique", unique, x, options);
  const auto [source, axis] = tensor::along(options.size ? x : stop_gradient(x), options.axis);
  const Tensor parts = moveaxis(source, axis, 0);
  const std::int64_t count = parts.shape()[0];
  const Tensor rows = reshape(stop_gradient(parts), {count, parts.shape().slice(1).elements()});
  const Tensor order = lexical_order(rows), groups = group_numbers(tensor::take_clamped(rows, order));

  const std::int64_t size =
      options.size ? *options.size
                   : static_cast<std::int64_t>(tensor::values_for("unique", max(groups, {}, false, -1)).item()) + 1;
  if (size < 0 || size >= tensor::kMostIndexed) reject("size must be from 0 to 2^31 - 2, found {}", size);
  if (count == 0 && size > 0 && !options.fill_value) reject("unique needs a fill_value to pad an empty tensor");

  // The groups that are cut off are counted in one more.
  const Tensor all_counts = tensor::scatter_clamped(zeros({size + 1}, DType::Int32), groups, 1, graph::Combine::Add);
  const Tensor counts = slice(all_counts, 0, 0, size), is_found = counts > 0;
  const Tensor starts = where(is_found, cumsum(counts) - counts, 0);
  const Tensor firsts = count == 0 ? starts : tensor::take_clamped(order, starts);
  Tensor values = count == 0 ? zeros(parts.shape().with(0, size), x.dtype()) : tensor::take_clamped(parts, firsts);
  if (options.fill_value) {
    const Shape column = tensor::with_ones(parts.shape(), AxisList().resolve(parts.shape())).with(0, size);
    values = where(reshape(is_found, column), values, full({}, *options.fill_value, x.dtype()));
  }

  Tensors results{moveaxis(values, 0, axis)};
  if (options.return_index) results.push_back(firsts);
  if (options.return_inverse) {
    const Tensor inverse = tensor::scatter_clamped(groups, order, groups, graph::Combine::Set);
    results.push_back(options.axis ? inverse : reshape(inverse, x.shape()));
  }
  if (options.return_counts) results.push_back(counts);
  return results;
}

}  // namespace kerata
