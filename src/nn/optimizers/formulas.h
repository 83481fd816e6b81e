#pragma once

#include <optional>

#include "kerata/fields.h"
#include "kerata/variable.h"

namespace kerata {

// Assigns a slot, and gives the value back for the rest of the formula.
inline Tensor store(const Variable& slot, Tensor value) {
  slot.assign(value);
  return value;
}

// Moves an exponential moving average on by `x`, and gives its new value.
inline Tensor update_average(const Variable& average, const Tensor& x, double decay) {
  const Tensor old = average.value();
  return store(average, old + (x - old) * (1 - decay));
}

// Keras 2 writes null for the default.
inline void describe_epsilon(Fields& fields, double& epsilon) {
  std::optional<double> value = epsilon;
  fields("epsilon", value);
  epsilon = value.value_or(epsilon);
}

}  // namespace kerata
