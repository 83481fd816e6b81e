#pragma once

#include <cstdint>
#include <vector>

#include "kerata/component.h"
#include "kerata/variable.h"

namespace kerata {

/// What an initializer does. To write one, derive from this.
class InitializerImpl : public Component {
 public:
  using Family = InitializerImpl;
  static constexpr std::string_view kNoun = "initializer", kModule = "keras.initializers";

  /// Float32 values that depend only on the arguments. An initializer with a seed of its own ignores `seed`.
  virtual Array call(const Shape& shape, std::uint32_t seed) const = 0;
};

/// What a regularizer does: it adds a penalty to the loss. To write one, derive from this.
class RegularizerImpl : public Component {
 public:
  using Family = RegularizerImpl;
  static constexpr std::string_view kNoun = "regularizer", kModule = "keras.regularizers";

  /// The scalar penalty.
  virtual Tensor call(const Tensor& x) const = 0;
};

/// What a constraint does. To write one, derive from this.
class ConstraintImpl : public Component {
 public:
  using Family = ConstraintImpl;
  static constexpr std::string_view kNoun = "constraint", kModule = "keras.constraints";

  /// What the weight becomes after each update.
  virtual Tensor call(const Tensor& weight) const = 0;
};

/// One of the classes in initializers.h, or a Keras name.
using Initializer = Handle<InitializerImpl>;
/// One of the classes in regularizers.h, a Keras name, or none.
using Regularizer = Handle<RegularizerImpl>;
/// One of the classes in constraints.h, a Keras name, or none.
using Constraint = Handle<ConstraintImpl>;

/// For `LayerImpl::add_weight`.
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
