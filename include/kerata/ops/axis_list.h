#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <utility>
#include <vector>

#include "kerata/shape.h"

namespace kerata {

/// One axis, several, or by default all of them, which is Keras's `None`. A negative axis counts from the end.
class AxisList {
 public:
  AxisList() : all_(true) {}
  AxisList(std::nullopt_t /*none*/) : AxisList() {}
  AxisList(int axis) : axes_{axis} {}
  AxisList(std::initializer_list<int> axes) : axes_(axes) {}
  AxisList(Axes axes) : axes_(std::move(axes)) {}

  bool is_all() const { return all_; }
  /// The axes as they were given. Empty if `is_all`.
  const Axes& given() const { return axes_; }

  /// The axes of `shape` that are meant, ascending. Throws if one is named twice.
  Axes resolve(const Shape& shape) const;
  /// The same, in the order in which they were given.
  Axes resolve_in_order(const Shape& shape) const;

 private:
  Axes axes_;
  bool all_ = false;
};

/// For an argument of which Keras takes one number or a list. `{2}` is a list.
class IntOrList {
 public:
  IntOrList() = default;
  IntOrList(std::int64_t number) : values_{number}, is_list_(false) {}
  IntOrList(std::initializer_list<std::int64_t> list) : values_(list) {}
  IntOrList(std::vector<std::int64_t> list) : values_(std::move(list)) {}

  bool is_list() const { return is_list_; }
  const std::vector<std::int64_t>& values() const { return values_; }

 private:
  std::vector<std::int64_t> values_;
  bool is_list_ = true;
};

}  // namespace kerata
