#pragma once

#include <optional>

#include "kerata/optimizer.h"

/// Keras's optimizers. All have these options:
/// - `weight_decay` takes this share of each weight, times the learning rate, off it before each update.
/// - At most one of `clipnorm`, which limits the norm of each weight's gradient, `clipvalue`, which limits each
///   element, and `global_clipnorm`, which limits the norm of all the gradients together.
namespace kerata {

struct SGDOptions {
  LearningRate learning_rate = 0.01;
  double momentum = 0;
  bool nesterov = false;
  std::optional<double> weight_decay{};
  std::optional<double> clipnorm{};
  std::optional<double> clipvalue{};
  std::optional<double> global_clipnorm{};
};

/// Gradient descent, with optional momentum.
struct SGD : Optimizer {
  explicit SGD(const SGDOptions& options = {});
};

struct AdamOptions {
  LearningRate learning_rate = 0.001;
  double beta_1 = 0.9;
  double beta_2 = 0.999;
  double epsilon = 1e-7;
  bool amsgrad = false;
  std::optional<double> weight_decay{};
  std::optional<double> clipnorm{};
  std::optional<double> clipvalue{};
  std::optional<double> global_clipnorm{};
};

/// Steps by the gradient's running mean over the root of its running mean square.
struct Adam : Optimizer {
  explicit Adam(const AdamOptions& options = {});
};

struct AdamWOptions {
  LearningRate learning_rate = 0.001;
  double weight_decay = 0.004;
  double beta_1 = 0.9;
  double beta_2 = 0.999;
  double epsilon = 1e-7;
  bool amsgrad = false;
  std::optional<double> clipnorm{};
  std::optional<double> clipvalue{};
  std::optional<double> global_clipnorm{};
};

/// Adam with weight decay on by default.
struct AdamW : Optimizer {
  explicit AdamW(const AdamWOptions& options = {});
};

struct NadamOptions {
  LearningRate learning_rate = 0.001;
  double beta_1 = 0.9;
  double beta_2 = 0.999;
  double epsilon = 1e-7;
  std::optional<double> weight_decay{};
  std::optional<double> clipnorm{};
  std::optional<double> clipvalue{};
  std::optional<double> global_clipnorm{};
};

/// Adam with Nesterov momentum.
struct Nadam : Optimizer {
  explicit Nadam(const NadamOptions& options = {});
};

struct AdamaxOptions {
  LearningRate learning_rate = 0.001;
  double beta_1 = 0.9;
  double beta_2 = 0.999;
  double epsilon = 1e-7;
  std::optional<double> weight_decay{};
  std::optional<double> clipnorm{};
  std::optional<double> clipvalue{};
  std::optional<double> global_clipnorm{};
};

/// Adam with the running largest gradient in place of the root mean square.
struct Adamax : Optimizer {
  explicit Adamax(const AdamaxOptions& options = {});
};

struct RMSpropOptions {
  LearningRate learning_rate = 0.001;
  double rho = 0.9;
  double momentum = 0;
  double epsilon = 1e-7;
  bool centered = false;
  std::optional<double> weight_decay{};
  std::optional<double> clipnorm{};
  std::optional<double> clipvalue{};
  std::optional<double> global_clipnorm{};
};

/// Divides the gradient by the root of its running mean square or, if `centered`, of its variance.
struct RMSprop : Optimizer {
  explicit RMSprop(const RMSpropOptions& options = {});
};

struct AdagradOptions {
  LearningRate learning_rate = 0.001;
  double initial_accumulator_value = 0.1;
  double epsilon = 1e-7;
  std::optional<double> weight_decay{};
  std::optional<double> clipnorm{};
  std::optional<double> clipvalue{};
  std::optional<double> global_clipnorm{};
};

/// Divides the gradient by the root of the sum of all its squares so far.
struct Adagrad : Optimizer {
  explicit Adagrad(const AdagradOptions& options = {});
};

struct AdadeltaOptions {
  LearningRate learning_rate = 0.001;
  double rho = 0.95;
  double epsilon = 1e-7;
  std::optional<double> weight_decay{};
  std::optional<double> clipnorm{};
  std::optional<double> clipvalue{};
  std::optional<double> global_clipnorm{};
};

/// Scales the gradient by the size of recent updates over the size of recent gradients.
struct Adadelta : Optimizer {
  explicit Adadelta(const AdadeltaOptions& options = {});
};

}  // namespace kerata
