#pragma once

#include <cstdint>
#include <vector>

#include "kerata/component.h"
#include "kerata/variable.h"

namespace kerata {

class InitializerImpl : public Component {
 public:
  using Family = InitializerImpl;
  static constexpr std::string_view kNoun = "initializer", kModule = "keras.initializers";

  /// Float32 values that depend only on the arguments. An initializer with a seed of its own ignores `seed`.
  virtual Array call(const Shape& shape, std::uint32_t seed) const = 0;
};

class RegularizerImpl : public Component {
 public:
  using Family = RegularizerImpl;
  static constexpr std::string_view kNoun = "regularizer", kModule = "keras.regularizers";

  /// The scalar penalty.
  virtual Tensor call(const Tensor& x) const = 0;
};

class ConstraintImpl : public Component {
 public:
  using Family = ConstraintImpl;
  static constexpr std::string_view kNoun = "constraint", kModule = "keras.constraints";

  /// What the weight becomes after each update.
  virtual Tensor call(const Tensor& weight) const = 0;
};

using Initializer = Handle<InitializerImpl>;
using Regularizer = Handle<RegularizerImpl>;
using Constraint = Handle<ConstraintImpl>;

struct WeightOptions {
  Initializer initializer = "glorot_uniform";
  Regularizer regularizer{};
  Constraint constraint{};
  bool trainable = true;
};

/// A variable of a layer.
class Weight : public Variable {
 public:
  Weight() = default;
  Weight(Variable variable, Regularizer regularizer, Constraint constraint, bool trainable)
      : Variable(std::move(variable)),
        regularizer_(std::move(regularizer)),
        constraint_(std::move(constraint)),
        trainable_(trainable) {}

  const Regularizer& regularizer() const { return regularizer_; }
  const Constraint& constraint() const { return constraint_; }
  /// Whether it is trained when its layer is not frozen.
  bool trainable() const { return trainable_; }

 private:
  Regularizer regularizer_;
  Constraint constraint_;
  bool trainable_ = true;
};

using Weights = std::vector<Weight>;

}  // namespace kerata
