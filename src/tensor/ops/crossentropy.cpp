#include "tensor/ops/crossentropy.h"

#include <cmath>
#include <limits>

#include "core/format.h"
#include "kerata/ops.h"
#include "tensor/composite.h"
#include "tensor/index_checks.h"
#include "tensor/lowering.h"
#include "tensor/operation.h"
#include "tensor/ops/softmax.h"

// A clipped probability would give a saturated output a wrong loss and no gradient. So wherever an output remembers its
// logits, these work from those.
namespace kerata {
namespace {

// Stands for the logarithm of a probability of 0, so that 0 times it is 0.
constexpr double kLeastLog = -1e30;

Tensor clip_probability(const Tensor& p, double epsilon) { return clip(p, epsilon, 1 - epsilon); }

// Scores whose softmax is the distribution that `output` stands for. Sigmoids are scaled to add up to 1, as Keras
// scales any probabilities.
Tensor class_scores(const Tensor& output, bool from_logits) {
  const Tensor logits = cast(tensor::logits_of(output), DType::Float32);
  return !from_logits && output.link() == Link::Sigmoid ? log_sigmoid(logits) : logits;
}

// The lowest that a log-probability counts as.
double log_floor(bool from_logits) { return from_logits ? -std::numeric_limits<double>::infinity() : kLeastLog; }

// The logarithm of p / (1 - p).
Tensor log_odds(const Tensor& output) {
  const Tensor logits = cast(output.logits(), DType::Float32);
  if (output.link() != Link::Softmax) return clip(logits, kLeastLog, -kLeastLog);
  // Only the largest probability can be too near 1 to subtract. The others add up to what it lacks.
  const Tensor log_p = maximum(log_softmax(logits), kLeastLog);
  const Tensor is_largest = iota(log_p.shape(), -1) == expand_dims(argmax(log_p, -1), -1);
  const Tensor others = where(is_largest, kLeastLog, log_p);
  return log_p - where(is_largest, logsumexp(others, -1, true), log1p(-exp(others)));
}

// Moving the last axis in place would lose the logits.
Tensor classes_last(const Tensor& x, int axis) {
  return x.shape().resolve(axis) == x.rank() - 1 ? x : moveaxis(x, axis, -1);
}

Tensor is_class(const Tensor& scores, const Tensor& labels) {
  return iota(scores.shape(), -1) == expand_dims(labels, -1);
}

void expect_same_shape(const Tensor& target, const Tensor& output) {
  if (target.shape() == output.shape()) return;
  reject("the target and the output must have the same shape, found {} and {}", target.shape(), output.shape());
}

}  // namespace

namespace tensor {

Tensor logits_of(const Tensor& output) { return output.logits().defined() ? output.logits() : output; }

Tensor score_of_class(const Tensor& scores, const Tensor& labels) {
  return sum(where(is_class(scores, labels), scores, 0), -1);
}

Tensor best_class(const Tensor& scores) {
  return composite({"best_class"}, {scores}, [](const Tensors& in) { return Tensors{argmax(in[0], -1)}; })[0];
}

Tensor crossentropy_of_labels(const Tensor& labels, const Tensor& output, bool from_logits, double epsilon) {
  if (!from_logits && !output.logits().defined()) {
    const Tensor p = cast(output, DType::Float32);
    return -log(clip_probability(score_of_class(p, labels) / sum(p, -1), epsilon));
  }
  const Axes last{output.rank() - 1};
  const auto plain = [&](const Tensors& in) {
    const SoftmaxTerms terms(in[0], last);
    return Tensors{-maximum(score_of_class(terms.shifted, in[1]) - log(squeeze(terms.total, -1)), in[2])};
  };
  const auto plain_gradient = [&](const Tensors& in) {
    const Tensor p = SoftmaxTerms(in[0], last).probabilities();
    return Tensors{where(is_class(p, in[1]), p - 1, p) * expand_dims(in[2], -1)};
  };
  const auto gradient = [&](const Tensors& in, const Tensors& /*y*/, const Tensors& g) {
    return Tensors{
        composite({"sparse_categorical_crossentropy_gradient"}, {in[0], in[1], g[0]}, plain_gradient)[0], {}, {}};
  };
  return composite({"sparse_categorical_crossentropy"},
                   {class_scores(output, from_logits), labels, log_floor(from_logits)}, plain, gradient)[0];
}

// These take the `epsilon` that is a setting of Keras's.
namespace clipping {
namespace {

Tensor binary_crossentropy(const Tensor& target, const Tensor& output, bool from_logits, double epsilon) {
  KERATA_OPERATION("kerata", binary_crossentropy, target, output, from_logits, epsilon);
  expect_same_shape(target, output);
  const DType dtype = float_dtype(output.dtype());
  const Tensor share = widen(target, dtype);
  // A softmax over one class is 1 whatever went into it.
  const bool has_odds = output.logits().defined() && (output.link() != Link::Softmax || output.shape()[-1] > 1);
  if (!from_logits && !has_odds) {
    const Tensor p = clip_probability(cast(output, DType::Float32), epsilon);
    return cast(-(share * log(p) + (1 - share) * log(1 - p)), dtype);
  }
  const auto plain = [](const Tensors& in) {
    return Tensors{in[1] * softplus(-in[0]) + (1 - in[1]) * softplus(in[0])};
  };
  const Tensor logits = from_logits ? cast(logits_of(output), DType::Float32) : log_odds(output);
  return cast(composite({"binary_crossentropy"}, {logits, share}, plain)[0], dtype);
}

Tensor categorical_crossentropy(const Tensor& target, const Tensor& output, bool from_logits, int axis,
                                double epsilon) {
  KERATA_OPERATION("kerata", categorical_crossentropy, target, output, from_logits, axis, epsilon);
  expect_same_shape(target, output);
  const DType dtype = promote(target.dtype(), float_dtype(output.dtype()));
  const Tensor shares = cast(classes_last(target, axis), DType::Float32), given = classes_last(output, axis);
  if (!from_logits && !given.logits().defined()) {
    const Tensor p = cast(given, DType::Float32);
    return cast(-sum(shares * log(clip_probability(p / sum(p, -1, true), epsilon)), -1), dtype);
  }
  const Axes last{output.rank() - 1};
  const auto plain = [&](const Tensors& in) {
    return Tensors{-sum(in[1] * maximum(SoftmaxTerms(in[0], last).log_probabilities(), in[2]), -1)};
  };
  const auto gradient = [&](const Tensors& in, const Tensors& /*y*/, const Tensors& g) {
    const SoftmaxTerms terms(in[0], last);
    const Tensor each = expand_dims(g[0], -1);
    return Tensors{(terms.probabilities() * sum(in[1], -1, true) - in[1]) * each,
                   -maximum(terms.log_probabilities(), in[2]) * each,
                   {}};
  };
  const Tensors operands{class_scores(given, from_logits), shares, log_floor(from_logits)};
  return cast(composite({"categorical_crossentropy"}, operands, plain, gradient)[0], dtype);
}

Tensor sparse_categorical_crossentropy(const Tensor& target, const Tensor& output, bool from_logits, int axis,
                                       double epsilon) {
  KERATA_OPERATION("kerata", sparse_categorical_crossentropy, target, output, from_logits, axis, epsilon);
  const Tensor given = classes_last(output, axis);
  const Shape rows = given.shape().slice(0, -1);
  if (target.shape() != rows && target.shape() != output.shape().with(axis, 1)) {
    reject("expected class numbers of shape {} for an output of shape {}, found {}", rows, output.shape(),
           target.shape());
  }
  const Tensor labels = checked_indices(reshape(target, rows), {.count = given.shape()[-1], .noun = "label"});
  return crossentropy_of_labels(labels, given, from_logits, epsilon);
}

}  // namespace
}  // namespace clipping
}  // namespace tensor

Tensor binary_crossentropy(const Tensor& target, const Tensor& output, bool from_logits) {
  KERATA_OPERATION("nn.BinaryCrossentropy", binary_crossentropy, target, output, from_logits);
  return tensor::clipping::binary_crossentropy(target, output, from_logits, kKerasEpsilon);
}

Tensor categorical_crossentropy(const Tensor& target, const Tensor& output, bool from_logits, int axis) {
  KERATA_OPERATION("nn.CategoricalCrossentropy", categorical_crossentropy, target, output, from_logits, axis);
  return tensor::clipping::categorical_crossentropy(target, output, from_logits, axis, kKerasEpsilon);
}

Tensor sparse_categorical_crossentropy(const Tensor& target, const Tensor& output, bool from_logits, int axis) {
  KERATA_OPERATION("nn.SparseCategoricalCrossentropy", sparse_categorical_crossentropy, target, output, from_logits,
                   axis);
  return tensor::clipping::sparse_categorical_crossentropy(target, output, from_logits, axis, kKerasEpsilon);
}

Tensor psnr(const Tensor& x1, const Tensor& x2, double max_val) {
  KERATA_OPERATION("nn.PSNR", psnr, x1, x2, max_val);
  if (x1.shape() != x2.shape()) reject("expected signals of one shape, found {} and {}", x1.shape(), x2.shape());
  return tensor::in_float32(x1, x2, [&](const Tensor& a, const Tensor& b) {
    return 20 * std::log10(max_val) - 10 * log10(mean(square(a - b)));
  });
}

}  // namespace kerata
