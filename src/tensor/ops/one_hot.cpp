#include "core/format.h"
#include "kerata/ops.h"
#include "tensor/lowering.h"
#include "tensor/operation.h"
#include "tensor/ops/gathers.h"

namespace kerata {
namespace {

void expect_classes(std::int64_t num_classes) {
  if (num_classes < 0 || num_classes > INT32_MAX)
    reject("num_classes must be from 0 to {}, found {}", INT32_MAX, num_classes);
}

}  // namespace

Tensor one_hot(const Tensor& x, std::int64_t num_classes, int axis, DType dtype) {
  KERATA_OPERATION("nn.OneHot", one_hot, x, num_classes, axis, dtype);
  expect_classes(num_classes);
  const Tensor column = expand_dims(tensor::widen(x), axis);
  return cast(column == iota(column.shape().with(axis, num_classes), axis), dtype);
}

// Each label is scattered, since a one-hot row for each would cost as many times more as there are classes.
Tensor multi_hot(const Tensor& inputs, std::int64_t num_classes, int axis, DType dtype) {
  KERATA_OPERATION("nn.MultiHot", multi_hot, inputs, num_classes, axis, dtype);
  expect_classes(num_classes);
  const Tensor numbers = cast(inputs, DType::Int32), is_valid = (numbers >= 0) & (numbers < num_classes);
  // Both count the axes of the one-hot form.
  const int classes = (inputs.shape() + Shape{1}).resolve(axis), merged = inputs.rank() > 1 ? 1 : 0;
  if (classes == merged) return cast(is_valid, dtype);

  const int listed = merged < classes ? merged : merged - 1;
  const Tensor labels = moveaxis(numbers, listed, -1);
  Tensor marked = zeros(labels.shape().with(-1, num_classes), DType::Int32);
  if (num_classes > 0)
    marked = tensor::scatter_clamped(marked, labels, moveaxis(is_valid, listed, -1), graph::Combine::Max);
  return cast(moveaxis(marked, -1, merged < classes ? classes - 1 : classes), dtype);
}

}  // namespace kerata
