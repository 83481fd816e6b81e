#pragma once

#include <functional>
#include <string>
#include "kerata/layer.h"
#include "kerata/metric.h"
#include "kerata/optimizer.h"

namespace kerata {

/// What a `train_step` or a `test_step` of your own is given. Write the step for a whole batch on one device: it is
/// traced, and then runs on any number of replicas with the same results. It may assign any variable, and checkpoints
/// hold all that it uses. A layer that it calls is in training mode in a `train_step`, unless `Arguments` says
/// otherwise.
class StepContext {
 public:
  StepContext() = default;
  StepContext(const StepContext&) = delete;
  StepContext& operator=(const StepContext&) = delete;
  virtual ~StepContext() = default;

  /// The batch. There may be no targets, and `sample_weight` may be undefined.
  virtual const Tensors& x() const = 0;
  virtual const Tensors& y() const = 0;
  virtual const Tensor& sample_weight() const = 0;
  std::int64_t rows() const { return x().front().shape()[0]; }

  /// Random numbers that follow from the model's seed, as `Call`'s do. The replicas share the work on their rows.
  virtual Tensor uniform(const Shape& shape) = 0;
  virtual Tensor normal(const Shape& shape) = 0;

  /// The sum of what the layers have added to the loss since this was last called: by `add_loss`, and by their activity
  /// regularizers.
  virtual Tensor added_losses() = 0;
  /// The loss that `compile` was given, for these outputs and the batch's targets, with the model's regularizers and
  /// `added_losses`. It also logs that as "loss", and the compiled metrics, so call it once in a step.
  virtual Tensor compute_loss(const Tensors& y_pred) = 0;

  /// Updates `weights` by the gradient of the scalar `loss()`, and gives that.
  virtual Tensor minimize(const Optimizer& optimizer, const Weights& weights, const std::function<Tensor()>& loss) = 0;

  /// Logs the mean of `values` over the epoch, in which each batch counts by its rows. If that is NaN or infinite,
  /// `fit` ends as it does for such a loss.
  virtual void log(const std::string& name, const Tensor& values) = 0;
  /// Logs a metric under its name.
  virtual void log(const Metric& metric, const Tensor& y_true, const Tensor& y_pred) = 0;
};

using StepFunction = std::function<void(StepContext& step)>;

}  // namespace kerata
