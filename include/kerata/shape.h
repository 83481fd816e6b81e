#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

namespace kerata {

/// A size that is not known yet, such as the batch's: Keras's `None`.
inline constexpr std::int64_t kAnySize = -1;

/// The sizes of an array's axes, outermost first. A negative axis counts from the end.
class Shape {
 public:
  Shape() = default;
  Shape(std::initializer_list<std::int64_t> sizes) : sizes_(sizes) {}
  explicit Shape(std::vector<std::int64_t> sizes) : sizes_(std::move(sizes)) {}

  int rank() const { return static_cast<int>(sizes_.size()); }
  const std::vector<std::int64_t>& sizes() const { return sizes_; }
  auto begin() const { return sizes_.begin(); }
  auto end() const { return sizes_.end(); }

  std::int64_t operator[](int axis) const { return sizes_[resolve(axis)]; }
  std::int64_t& operator[](int axis) { return sizes_[resolve(axis)]; }

  /// `axis` as a number from 0 to rank - 1. Throws if there is no such axis.
  int resolve(int axis) const;

  /// The product of the sizes. Throws if one is unknown or the product is absurdly large.
  std::int64_t elements() const;
  /// Whether no size is `kAnySize`.
  bool is_known() const;

  /// The axes from `first` up to `last`, or to the end.
  Shape slice(int first) const { return slice(first, rank()); }
  Shape slice(int first, int last) const;
  /// This shape with another size on one axis.
  Shape with(int axis, std::int64_t size) const;

  /// The axes of `outer`, then those of `inner`.
  friend Shape operator+(const Shape& outer, const Shape& inner);
  bool operator==(const Shape&) const = default;

 private:
  std::vector<std::int64_t> sizes_;
};

using Shapes = std::vector<Shape>;
using Axes = std::vector<int>;

/// The shape as Keras prints it, such as "(None, 28, 28)".
std::string to_string(const Shape& shape);

}  // namespace kerata
