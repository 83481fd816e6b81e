#pragma once

#include <functional>
#include <string>
#include <type_traits>

#include "kerata/component.h"

namespace kerata {

/// What a loss or a metric expects its targets to be.
enum class Targets {
  Any,           ///< Unknown, as for a lambda.
  Numbers,       ///< In the predictions' shape.
  Binary,        ///< From 0 to 1, in the predictions' shape.
  OneHot,        ///< A distribution over the predictions' last axis.
  ClassNumbers,  ///< Indices into the predictions' last axis.
};

struct AlignedTargets {
  Tensor y_true;  ///< Int32 and without the last axis for `ClassNumbers`, else float32.
  Tensor y_pred;
};

/// Gives targets and predictions matching shapes, by adding or removing a last axis of size 1.
/// Throws if that is not enough: they are never broadcast. The class number `ignored_class` becomes 0, and the
/// targets get a mask that is false there.
AlignedTargets align_targets(Targets targets, const Tensor& y_true, const Tensor& y_pred,
                             std::optional<std::int64_t> ignored_class = {});

/// A loss or a metric as a plain function. It gives one value a sample.
using ScoreFunction = std::function<Tensor(const Tensor& y_true, const Tensor& y_pred)>;

/// What a loss computes. For one of your own, a lambda is simpler; derive from this to give it a `Registration`.
class LossImpl : public Component {
 public:
  using Family = LossImpl;
  static constexpr std::string_view kNoun = "loss", kModule = "keras.losses";

  /// One value a sample, or a time step, from aligned targets and predictions. If they have a mask, it counts.
  virtual Tensor call(const Tensor& y_true, const Tensor& y_pred) const = 0;
  /// Decides how the targets are aligned, and how `fit` checks them.
  virtual Targets targets() const { return Targets::Any; }
  virtual bool from_logits() const { return false; }
  /// A class number that marks targets as not to be counted.
  virtual std::optional<std::int64_t> ignored_class() const { return {}; }

  /// Keras's: "sum_over_batch_size", "mean", "mean_with_sample_weight" or "sum".
  std::string reduction = "sum_over_batch_size";
};

/// A loss: one of the classes in losses.h, a Keras name, or a lambda of `(y_true, y_pred)`.
class Loss : public Handle<LossImpl> {
 public:
  using Handle::Handle;
  template <class Lambda>
    requires(std::is_invocable_r_v<Tensor, Lambda, Tensor, Tensor> && !std::is_base_of_v<Loss, Lambda>)
  Loss(Lambda body) : Loss(from_function(std::move(body))) {}

  /// The scalar loss. `sample_weight` and the bool `valid` run over the leading axes, and the predictions' mask counts
  /// too. Under a strategy this is one replica's share: the shares add up to the loss of the global batch.
  Tensor operator()(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight = {},
                    const Tensor& valid = {}) const;

 private:
  static Loss from_function(ScoreFunction body);
};

/// Also reads Keras's forms of a plain function.
void from_config(const Config& config, Loss& loss);

}  // namespace kerata
