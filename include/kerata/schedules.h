#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "kerata/optimizer.h"

/// Keras's learning-rate schedules, to be given as an optimizer's `learning_rate`. They run on the device.
namespace kerata {

struct StaircaseOptions {
  /// The rate falls once every `decay_steps`, not at every step.
  bool staircase = false;
};

/// `initial_learning_rate * decay_rate ^ (step / decay_steps)`.
struct ExponentialDecay : Schedule {
  ExponentialDecay(double initial_learning_rate, double decay_steps, double decay_rate,
                   const StaircaseOptions& options = {});
};

/// `initial_learning_rate / (1 + decay_rate * step / decay_steps)`.
struct InverseTimeDecay : Schedule {
  InverseTimeDecay(double initial_learning_rate, double decay_steps, double decay_rate,
                   const StaircaseOptions& options = {});
};

/// `values[i]` up to and including step `boundaries[i]`, and the last value from then on.
struct PiecewiseConstantDecay : Schedule {
  PiecewiseConstantDecay(const std::vector<std::int64_t>& boundaries, const std::vector<double>& values);
};

struct PolynomialDecayOptions {
  double end_learning_rate = 1e-4;
  double power = 1;
  /// After `decay_steps`, go on with the next multiple of it.
  bool cycle = false;
};

/// `(initial_learning_rate - end_learning_rate) * (1 - step / decay_steps) ^ power + end_learning_rate`, which stays at
/// the end rate after `decay_steps`, unless it is to `cycle`.
struct PolynomialDecay : Schedule {
  PolynomialDecay(double initial_learning_rate, double decay_steps, const PolynomialDecayOptions& options = {});
};

struct CosineDecayOptions {
  double alpha = 0;  ///< The last rate, as a share of the highest.
  /// If given, the rate first goes to this in a straight line, over `warmup_steps`.
  std::optional<double> warmup_target{};
  std::int64_t warmup_steps = 0;
};

/// Falls along half a cosine wave over `decay_steps`, after any warm-up, and then stays at the last rate.
struct CosineDecay : Schedule {
  CosineDecay(double initial_learning_rate, double decay_steps, const CosineDecayOptions& options = {});
};

struct CosineDecayRestartsOptions {
  double t_mul = 2;  ///< Each period is this many times as long as the last.
  double m_mul = 1;  ///< And its fall is this many times as deep.
  double alpha = 0;  ///< The lowest rate, as a share of the first.
};

/// Falls along half a cosine wave, and starts again after each period. The first lasts `first_decay_steps`.
struct CosineDecayRestarts : Schedule {
  CosineDecayRestarts(double initial_learning_rate, double first_decay_steps,
                      const CosineDecayRestartsOptions& options = {});
};

}  // namespace kerata
