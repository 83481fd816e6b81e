#include <limits>

#include "core/format.h"
#include "kerata/ops.h"
#include "tensor/index_checks.h"
#include "tensor/lowering.h"
#include "tensor/operation.h"
#include "tensor/ops/gathers.h"

// Probabilities are held as their logarithms throughout.
namespace kerata {

constexpr auto keras_names(CtcStrategy /*strategy*/) { return std::array{"greedy", "beam_search"}; }

void list_options(auto& option, CtcDecodeOptions& options) {
  option("strategy", options.strategy);
  option("beam_width", options.beam_width);
  option("top_paths", options.top_paths);
  option("merge_repeated", options.merge_repeated);
  option("mask_index", options.mask_index);
}

namespace {

constexpr double kImpossible = -std::numeric_limits<double>::infinity();

void expect_ctc_logits(const Tensor& logits, std::int64_t blank) {
  if (logits.rank() != 3) reject("expected logits of shape (batch, steps, classes), found {}", logits.shape());
  if (blank >= 0 && blank < logits.shape()[2]) return;
  reject("mask_index must be one of the {} classes, found {}", logits.shape()[2], blank);
}

// A column of `lengths`, each of which must be at most the size of the second axis of `sequences`.
Tensor checked_lengths(const Tensor& lengths, const Tensor& sequences, const std::string& name) {
  const std::int64_t batch = sequences.shape()[0];
  if (lengths.shape() != Shape{batch})
    reject("expected a {} for each of {} rows, found {}", name, batch, lengths.shape());
  return expand_dims(tensor::checked_indices(lengths, {.count = sequences.shape()[1] + 1, .noun = name}), 1);
}

// Each step's distribution. Past its length a row holds only blanks, which change no path's labels or probability.
Tensor ctc_distributions(const Tensor& logits, const Tensor& lengths, std::int64_t blank, double never) {
  const Tensor is_within = iota({logits.shape()[1], 1}, 0) < expand_dims(lengths, 2);
  return where(is_within, log_softmax(cast(logits, DType::Float32)),
               where(arange(logits.shape()[2]) == blank, 0, never));
}

// Each row of `x`, after one more element at its start.
Tensor after_one(const Tensor& x, double first) {
  return concatenate({full({x.shape()[0], 1}, first, x.dtype()), x}, 1);
}

Tensor all_but_last(const Tensor& x) { return slice(x, 1, 0, x.shape()[1] - 1); }

CtcPaths likeliest_steps(const Tensor& logits, const Tensor& lengths, const CtcDecodeOptions& options) {
  const Tensor is_within = arange(logits.shape()[1]) < lengths, best = argmax(logits, 2);
  Tensor is_label = is_within & (best != options.mask_index);
  if (options.merge_repeated) is_label = is_label & (best != all_but_last(after_one(best, -1)));
  const Tensor labels = tensor::take_along_clamped(where(is_label, best, -1), argsort(logical_not(is_label), 1), 1);
  return {expand_dims(labels, 0), -sum(where(is_within, max(logits, 2), 0), 1, true)};
}

// For each row the likeliest sequences of labels so far, best first. Each tensor is (batch, beams, ...).
struct Beams {
  Tensor labels, length;
  Tensor on_blank, on_label;  // The probability of the paths that give those labels, by what their last step was.
};

Beams advanced(const Beams& beams, const Tensor& step, std::int64_t blank) {
  using tensor::take_along_clamped;
  const auto& [labels, length, on_blank, on_label] = beams;
  const std::int64_t batch = step.shape()[0], classes = step.shape()[1], width = length.shape()[1];
  const auto column = [](const Tensor& x) { return expand_dims(x, 2); };
  const Tensor places = arange(labels.shape()[2]), each_class = arange(classes), total = logaddexp(on_blank, on_label);
  const Tensor last = squeeze(take_along_clamped(labels, column(length - 1), 2), 2);
  // A label is repeated only after a blank.
  const Tensor longer = where(each_class == column(last), column(on_blank), column(total)) + expand_dims(step, 1);

  // A beam that is another with one more label takes over that extension, so that no sequence stands twice.
  const Tensor is_alive = total > kImpossible, stem = where(places == column(length - 1), -1, labels);
  const Tensor is_parent = all(column(stem) == expand_dims(labels, 1), 3) & expand_dims(is_alive, 1);
  const Tensor has_parent = any(is_parent, 2) & is_alive & (length > 0);
  const Tensor twin = where(has_parent, argmax(is_parent, 2) * classes + last, -1);
  const Tensor taken_over = take_along_clamped(reshape(longer, {batch, width * classes}), twin, 1);
  const Tensor is_twin = reshape(multi_hot(twin, width * classes, -1, DType::Bool), longer.shape());

  const Tensor same_on_blank = total + slice(step, 1, blank, blank + 1);
  const Tensor same_on_label =
      logaddexp(on_label + take_along_clamped(step, last, 1), where(has_parent, taken_over, kImpossible));
  // The blank's column stands for the beam as it is.
  const Tensor candidates =
      where(each_class == blank, column(logaddexp(same_on_blank, same_on_label)), where(is_twin, kImpossible, longer));
  const auto [scores, chosen] = top_k(reshape(candidates, {batch, width * classes}), width);

  const Tensor source = floor_divide(chosen, classes), label = chosen % classes, grows = label != blank;
  const auto kept = [&](const Tensor& x) { return take_along_clamped(x, x.rank() == 3 ? column(source) : source, 1); };
  return {where(column(grows) & (places == column(kept(length))), column(label), kept(labels)), kept(length) + grows,
          where(grows, kImpossible, kept(same_on_blank)), where(grows, scores, kept(same_on_label))};
}

CtcPaths beam_search(const Tensor& logits, const Tensor& lengths, const CtcDecodeOptions& options) {
  const std::int64_t paths = options.top_paths, blank = options.mask_index;
  if (paths < 1 || paths > options.beam_width) {
    reject("top_paths must be from 1 to beam_width, {}, found {}", options.beam_width, paths);
  }
  const Shape shape{logits.shape()[0], options.beam_width};
  const Tensors empty{full(shape + Shape{logits.shape()[1]}, -1, DType::Int32), zeros(shape, DType::Int32),
                      where(iota(shape, 1) == 0, 0, kImpossible), full(shape, kImpossible)};
  const auto body = [&](const Tensors& now, const Tensors& step) {
    const auto [labels, length, on_blank, on_label] = advanced({now[0], now[1], now[2], now[3]}, step[0], blank);
    return ScanResult{{labels, length, on_blank, on_label}};
  };
  const Tensor steps = swapaxes(ctc_distributions(stop_gradient(logits), lengths, blank, kImpossible), 0, 1);
  const Tensors found = scan(body, empty, {steps}).carries;
  const Tensor scores = slice(logaddexp(found[2], found[3]), 1, 0, paths);
  return {swapaxes(where(expand_dims(scores == kImpossible, 2), -1, slice(found[0], 1, 0, paths)), 0, 1), scores};
}

}  // namespace

Tensor ctc_loss(const Tensor& target, const Tensor& output, const Tensor& target_length, const Tensor& output_length,
                std::int64_t mask_index) {
  KERATA_OPERATION("nn.CTCLoss", ctc_loss, target, output, target_length, output_length, mask_index);
  // As in Keras, a path that breaks a rule is only very unlikely, so a target that cannot be read has a finite loss.
  constexpr double kUnlikely = -1e5, kNever = -1e30;
  expect_ctc_logits(output, mask_index);
  if (target.rank() != 2 || target.shape()[0] != output.shape()[0]) {
    reject("expected a target of shape ({}, labels), found {}", output.shape()[0], target.shape());
  }
  const Tensor counts = checked_lengths(target_length, target, "target length");
  const Tensor labels = tensor::checked_indices(where(arange(target.shape()[1]) < counts, target, 0),
                                                {.count = output.shape()[2], .noun = "label"});
  const Tensor steps =
      ctc_distributions(output, checked_lengths(output_length, output, "output length"), mask_index, kNever);
  const Tensor of_labels = tensor::take_along_clamped(steps, expand_dims(labels, 1), 2);
  const Tensor of_blank = slice(steps, 2, mask_index, mask_index + 1);
  const Tensor repeat_cost = where(labels == all_but_last(after_one(labels, -1)), kUnlikely, 0);

  // The carries are the probabilities of being on the blank that follows i labels, and of being on label i.
  const auto body = [&](const Tensors& on, const Tensors& now) {
    const Tensor on_earlier_label = after_one(on[1], kNever);
    const Tensor enters = logaddexp(all_but_last(on[0]), all_but_last(on_earlier_label) + repeat_cost);
    return ScanResult{{logaddexp(on[0], on_earlier_label) + now[0], logaddexp(on[1], enters) + now[1]}};
  };
  const Tensor nowhere = full(target.shape(), kUnlikely);
  const Tensors on =
      scan(body, {after_one(nowhere, 0), nowhere}, {swapaxes(of_blank, 0, 1), swapaxes(of_labels, 0, 1)}).carries;
  return -squeeze(tensor::take_along_clamped(logaddexp(on[0], after_one(on[1], kNever)), counts, 1), 1);
}

CtcPaths ctc_decode(const Tensor& inputs, const Tensor& sequence_lengths, const CtcDecodeOptions& options) {
  KERATA_OPERATION("nn.CTCDecode", ctc_decode, inputs, sequence_lengths, options);
  expect_ctc_logits(inputs, options.mask_index);
  const auto decode = options.strategy == CtcStrategy::Greedy ? likeliest_steps : beam_search;
  return decode(cast(inputs, DType::Float32), checked_lengths(sequence_lengths, inputs, "sequence length"), options);
}

}  // namespace kerata
