#pragma once

#include "kerata/tensor.h"

namespace kerata {

/// Adds an axis of classes, which is `axis` of the result. As in Keras, a number that is no class gives zeros, so -1
/// can mean "none".
Tensor one_hot(const Tensor& x, std::int64_t num_classes, int axis = -1, DType dtype = DType::Float32);
/// The maximum of `one_hot` over its second axis, or its first for a vector: which classes a row names.
Tensor multi_hot(const Tensor& inputs, std::int64_t num_classes, int axis = -1, DType dtype = DType::Float32);

/// The three cross-entropies clip probabilities to within 1e-7 of 0 and 1. But if `output` came from `softmax` or
/// `sigmoid`, they work from what went into that, whatever `from_logits` says. This one gives a loss for each element.
Tensor binary_crossentropy(const Tensor& target, const Tensor& output, bool from_logits = false);
/// `axis` is that of the classes, which the result lacks.
Tensor categorical_crossentropy(const Tensor& target, const Tensor& output, bool from_logits = false, int axis = -1);
/// `target` holds class numbers, which are checked as an index of `take` is.
Tensor sparse_categorical_crossentropy(const Tensor& target, const Tensor& output, bool from_logits = false,
                                       int axis = -1);

/// The peak signal-to-noise ratio in decibels, over all elements, of signals that go up to `max_val`.
Tensor psnr(const Tensor& x1, const Tensor& x2, double max_val);

/// Connectionist temporal classification: for each row, minus the logarithm of the probability of all ways to read
/// `target`, (batch, labels), from the logits `output`, (batch, steps, classes). `mask_index` is the blank's class.
Tensor ctc_loss(const Tensor& target, const Tensor& output, const Tensor& target_length, const Tensor& output_length,
                std::int64_t mask_index = 0);

enum class CtcStrategy { Greedy, BeamSearch };

struct CtcDecodeOptions {
  CtcStrategy strategy = CtcStrategy::Greedy;
  std::int64_t beam_width = 100;  ///< For the beam search.
  std::int64_t top_paths = 1;     ///< For the beam search.
  bool merge_repeated = true;     ///< For the greedy strategy. The beam search always merges.
  std::int64_t mask_index = 0;    ///< The blank's class.
};

struct CtcPaths {
  Tensor labels;  ///< Int32 (paths, batch, steps), the best path first. Each is filled up with -1.
  /// (batch, paths): from the beam search, log-probabilities; otherwise minus the sum of each step's largest logit.
  Tensor scores;
};

/// The likeliest labels for the logits `inputs`, which are (batch, steps, classes).
CtcPaths ctc_decode(const Tensor& inputs, const Tensor& sequence_lengths, const CtcDecodeOptions& options = {});

}  // namespace kerata
