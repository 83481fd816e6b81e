#pragma once

#include <initializer_list>
#include <utility>

#include "kerata/shape.h"

namespace kerata {

/// One axis, several, or by default all of them. A negative axis counts from the end.
class AxisList {
 public:
  AxisList() : all_(true) {}
  AxisList(int axis) : axes_{axis} {}
  AxisList(std::initializer_list<int> axes) : axes_(axes) {}
  AxisList(Axes axes) : axes_(std::move(axes)) {}

  bool is_all() const { return all_; }
  const Axes& given() const { return axes_; }
  /// The axes of `shape` that are meant, ascending.
  Axes resolve(const Shape& shape) const;

 private:
  Axes axes_;
  bool all_ = false;
};

}  // namespace kerata
