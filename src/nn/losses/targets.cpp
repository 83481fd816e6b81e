#include "core/format.h"
#include "kerata/loss.h"
#include "tensor/index_checks.h"

namespace kerata {
namespace {

Tensor reshape_predictions(const Tensor& y_pred, const Shape& shape) {
  if (y_pred.shape() == shape) return y_pred;
  Tensor reshaped = reshape(y_pred, shape);
  if (y_pred.logits().defined() && y_pred.link() == Link::Unknown) {
    reshaped = reshaped.with_logits(reshape(y_pred.logits(), shape));
  }
  return y_pred.mask().defined() ? reshaped.with_mask(y_pred.mask()) : reshaped;
}

// Whether `labels` has one number for each distribution in `scores`.
bool fits_class_numbers(const Shape& labels, const Shape& scores) {
  if (scores.rank() < 2) return false;
  const Shape rows = scores.slice(0, scores.rank() - 1);
  return labels == rows || labels == rows + Shape{1};
}

AlignedTargets align_class_numbers(const Tensor& y_true, const Tensor& y_pred, std::optional<std::int64_t> ignored) {
  const Shape& scores = y_pred.shape();
  if (scores.rank() < 2) reject("expected predictions with an axis of classes, found the shape {}", scores);
  const Shape rows = scores.slice(0, scores.rank() - 1);
  if (!fits_class_numbers(y_true.shape(), scores)) {
    reject("expected class numbers of shape {} for predictions of shape {}, found targets of shape {}{}", rows, scores,
           y_true.shape(), y_true.shape() == scores ? "; for one-hot targets, use the form without 'sparse'" : "");
  }
  const tensor::IndexRule rule{.count = scores[-1], .noun = "label", .whole = true};
  const Tensor labels = reshape(y_true, rows);
  if (!ignored) return {tensor::checked_indices(labels, rule), y_pred};
  const Tensor counts = cast(labels, DType::Float32) != static_cast<double>(*ignored);
  return {tensor::checked_indices(where(counts, labels, 0), rule).with_mask(counts), y_pred};
}

// The shape that both take, if they differ by no more than a last axis of size 1.
std::optional<Shape> paired_shape(const Shape& a, const Shape& b, bool masked) {
  const Shape& shorter = a.rank() <= b.rank() ? a : b;
  const Shape& longer = a.rank() <= b.rank() ? b : a;
  if (longer != shorter && longer != shorter + Shape{1}) return std::nullopt;
  // Scores are taken over the last axis, so that must be neither the batch nor masked time steps.
  if (shorter.rank() == 1) return shorter + Shape{1};
  return masked ? longer : shorter;
}

}  // namespace

AlignedTargets align_targets(Targets targets, const Tensor& y_true, const Tensor& y_pred,
                             std::optional<std::int64_t> ignored_class) {
  if (is_float(y_pred.dtype()) && y_pred.dtype() != DType::Float32) {
    const Tensor logits = y_pred.logits().defined() ? cast(y_pred.logits(), DType::Float32) : Tensor();
    return align_targets(targets, y_true,
                         cast(y_pred, DType::Float32).with_mask(y_pred.mask()).with_logits(logits, y_pred.link()),
                         ignored_class);
  }
  if (targets == Targets::ClassNumbers) return align_class_numbers(y_true, y_pred, ignored_class);
  const Tensor numbers = cast(y_true, DType::Float32);
  if (const std::optional<Shape> shape = paired_shape(y_true.shape(), y_pred.shape(), y_pred.mask().defined())) {
    return {reshape(numbers, *shape), reshape_predictions(y_pred, *shape)};
  }
  if (targets == Targets::Any) return {numbers, y_pred};
  const bool sparse_would_fit = targets != Targets::Numbers && fits_class_numbers(y_true.shape(), y_pred.shape());
  reject("expected targets in the predictions' shape {}, found {}{}", y_pred.shape(), y_true.shape(),
         sparse_would_fit ? "; for class numbers, use a 'sparse' form or to_categorical()" : "");
}

}  // namespace kerata
