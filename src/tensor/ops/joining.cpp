#include <algorithm>

#include "core/format.h"
#include "graph/ops.h"
#include "kerata/ops.h"
#include "tensor/lowering.h"
#include "tensor/ops/int_or_list.h"

namespace kerata {
namespace {

// Each part is a tensor of its own, also an empty one.
constexpr std::int64_t kMostParts = std::int64_t{1} << 20;

// A C++ number takes the others' type only while it is one, so this comes before any reshaping.
Tensors in_common_type(Tensors parts) {
  const DType dtype = tensor::result_type(parts);
  for (Tensor& part : parts) part = cast(part, dtype);
  return parts;
}

// Joins the parts, after each has been given the new axes that `added` names for its rank.
Tensor join_expanded(const Tensors& given, int axis, const std::vector<Axes>& added) {
  Tensors parts = in_common_type(given);
  for (Tensor& part : parts) {
    if (part.rank() < std::ssize(added)) part = expand_dims(part, added[part.rank()]);
  }
  return concatenate(parts, axis);
}

}  // namespace

Tensor concatenate(const Tensors& xs, int axis) {
  KERATA_OPERATION("numpy.Concatenate", concatenate, xs, axis);
  if (xs.empty()) reject("expected at least one tensor to join, found none");
  const DType dtype = tensor::result_type(xs);
  return tensor::build([&] {
    graph::Values parts;
    parts.reserve(xs.size());
    for (const Tensor& x : xs) parts.push_back(tensor::node(x, dtype));
    return graph::concatenate(parts, xs[0].shape().resolve(axis));
  });
}

Tensor append(const Tensor& x1, const Tensor& x2, std::optional<int> axis) {
  KERATA_OPERATION("numpy.Append", append, x1, x2, axis);
  const Tensors parts = in_common_type({x1, x2});
  return axis ? concatenate(parts, *axis) : concatenate({ravel(parts[0]), ravel(parts[1])}, 0);
}

Tensor stack(const Tensors& x, int axis) {
  KERATA_OPERATION("numpy.Stack", stack, x, axis);
  Tensors expanded = in_common_type(x);
  for (Tensor& part : expanded) part = expand_dims(part, axis);
  return concatenate(expanded, axis);
}

Tensor hstack(const Tensors& xs) {
  KERATA_OPERATION("numpy.Hstack", hstack, xs);
  return join_expanded(xs, !xs.empty() && xs[0].rank() > 1 ? 1 : 0, {{0}});
}

Tensor vstack(const Tensors& xs) {
  KERATA_OPERATION("numpy.Vstack", vstack, xs);
  return join_expanded(xs, 0, {{0, 1}, {0}});
}

Tensor dstack(const Tensors& xs) {
  KERATA_OPERATION("numpy.Dstack", dstack, xs);
  return join_expanded(xs, 2, {{0, 1, 2}, {0, 2}, {2}});
}

Tensor column_stack(const Tensors& xs) {
  KERATA_OPERATION("numpy.ColumnStack", column_stack, xs);
  return join_expanded(xs, 1, {{0, 1}, {1}});
}

Tensors unstack(const Tensor& x, std::optional<std::int64_t> num, int axis) {
  KERATA_OPERATION("core.Unstack", unstack, x, num, axis);
  const std::int64_t size = x.shape()[axis];
  if (num.value_or(size) != size) reject("cannot unstack axis {} of {} into {} parts", axis, x.shape(), *num);
  Tensors parts = size == 0 ? Tensors{} : split(x, size, axis);
  for (Tensor& part : parts) part = squeeze(part, axis);
  return parts;
}

Tensors split(const Tensor& x, const IntOrList& indices_or_sections, int axis) {
  KERATA_OPERATION("numpy.Split", split, x, indices_or_sections, axis);
  if (!indices_or_sections.is_list()) {
    const std::int64_t count = indices_or_sections.values()[0];
    if (count < 1 || x.shape()[axis] % count != 0) {
      reject("cannot split axis {} of {} into {} equal parts", axis, x.shape(), count);
    }
  }
  return array_split(x, indices_or_sections, axis);
}

Tensors array_split(const Tensor& x, const IntOrList& indices_or_sections, int axis) {
  KERATA_OPERATION("numpy.ArraySplit", array_split, x, indices_or_sections, axis);
  const std::vector<std::int64_t>& given = indices_or_sections.values();
  const std::int64_t size = x.shape()[axis], count = indices_or_sections.is_list() ? std::ssize(given) + 1 : given[0];
  if (count < 1) reject("cannot split axis {} of {} into {} parts", axis, x.shape(), count);
  if (count > kMostParts) reject("a tensor can be split into at most {} parts, found {}", kMostParts, count);
  const auto start_of = [&](std::int64_t part) {
    if (!indices_or_sections.is_list()) return size / count * part + std::min(part, size % count);
    return part == 0 ? 0 : part == count ? size : given[part - 1];
  };
  Tensors parts(count);
  for (std::int64_t part = 0; part < count; ++part) parts[part] = slice(x, axis, start_of(part), start_of(part + 1));
  return parts;
}

Tensors hsplit(const Tensor& x, const IntOrList& indices_or_sections) {
  KERATA_OPERATION("numpy.Hsplit", hsplit, x, indices_or_sections);
  return split(x, indices_or_sections, x.rank() == 1 ? 0 : 1);
}

Tensors vsplit(const Tensor& x, const IntOrList& indices_or_sections) {
  KERATA_OPERATION("numpy.Vsplit", vsplit, x, indices_or_sections);
  return split(x, indices_or_sections, 0);
}

Tensors dsplit(const Tensor& x, const IntOrList& indices_or_sections) {
  KERATA_OPERATION("numpy.Dsplit", dsplit, x, indices_or_sections);
  return split(x, indices_or_sections, 2);
}

}  // namespace kerata
