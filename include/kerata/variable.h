#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "kerata/tensor.h"

namespace kerata {

/// A named tensor that can be assigned. Copies are the same variable.
/// A compiled function takes the variables that it reads as hidden arguments, moves them to its device, and updates
/// those that it assigns in place. Each replica holds a copy.
class Variable {
 public:
  /// No variable at all; see `defined`.
  Variable() = default;
  explicit Variable(const Array& value, std::string name = "variable");
  /// A variable that takes no memory until `initialize` gives it its first value, when that is first needed.
  Variable(const Shape& shape, DType dtype, std::function<Array()> initialize, std::string name);

  bool defined() const { return state_ != nullptr; }
  const std::string& name() const;
  const Shape& shape() const;
  DType dtype() const;

  /// The value at this point, which a later `assign` leaves as it is.
  Tensor value() const;
  operator Tensor() const { return value(); }
  Array to_array() const { return value().to_array(); }

  /// `value` must have the variable's shape, and is converted to its type.
  void assign(const Tensor& value) const;

  /// Whether both are the same variable.
  bool is(const Variable& other) const { return state_ == other.state_; }

  /// For the library's own use.
  struct State;
  State& state() const;

 private:
  std::shared_ptr<State> state_;
};

using Variables = std::vector<Variable>;

}  // namespace kerata
