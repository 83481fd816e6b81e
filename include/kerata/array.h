#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <span>
#include <vector>

#include "kerata/dtype.h"
#include "kerata/shape.h"

namespace kerata {

/// A row-major array in host memory. It is a value: copies share memory until one of them is written.
class Array {
 public:
  /// No array at all; see `defined`.
  Array() = default;

  /// Copies `values`, which are in row-major order, and as many as the shape holds.
  template <Element T>
  Array(const Shape& shape, const std::vector<T>& values) : Array(sized(shape, dtype_of<T>, values.size())) {
    std::copy(values.begin(), values.end(), mutable_values<T>().begin());
  }
  /// 64-bit numbers are narrowed to 32 bits. An integer that does not fit, or a finite float too large, is an error.
  Array(const Shape& shape, const std::vector<std::int64_t>& values);
  Array(const Shape& shape, const std::vector<std::uint64_t>& values);
  Array(const Shape& shape, const std::vector<double>& values);
  Array(const Shape& shape, std::initializer_list<float> values) : Array(shape, std::vector<float>(values)) {}

  static Array zeros(const Shape& shape, DType dtype = DType::Float32);
  /// A finite `value` that an integer type cannot hold is an error.
  static Array full(const Shape& shape, double value, DType dtype = DType::Float32);
  static Array scalar(double value, DType dtype = DType::Float32) { return full({}, value, dtype); }
  /// Memory that the caller goes on to fill. It is aligned to 64 bytes.
  static Array uninitialized(const Shape& shape, DType dtype = DType::Float32);
  /// Reads `data` in place and keeps it alive. It is never written: a write goes to a copy.
  static Array borrow(const Shape& shape, DType dtype, std::shared_ptr<const std::byte> data);

  bool defined() const { return data_ != nullptr; }
  const Shape& shape() const { return shape_; }
  DType dtype() const { return divided_ ? DType::Float32 : stored_dtype_; }
  /// The number of elements.
  std::int64_t size() const { return shape_.elements(); }
  /// The size of the first axis.
  std::int64_t rows() const { return shape_[0]; }

  /// The elements, which must be of type `T`.
  template <Element T = float>
  std::span<const T> values() const& {
    expect(dtype_of<T>);
    return {reinterpret_cast<const T*>(bytes().data()), static_cast<std::size_t>(size())};
  }
  /// The same, to be written. Memory that is shared or borrowed is copied first.
  template <Element T = float>
  std::span<T> mutable_values() & {
    expect(dtype_of<T>);
    return {reinterpret_cast<T*>(mutable_bytes().data()), static_cast<std::size_t>(size())};
  }
  /// A copy of the elements, converted to `T`.
  template <Element T = float>
  std::vector<T> to_vector() const {
    const Array converted = astype(dtype_of<T>);
    return {converted.values<T>().begin(), converted.values<T>().end()};
  }
  /// Whether its memory is its own: not borrowed, and shared with no copy.
  bool owns_memory() const { return owned_ && data_.use_count() == 1; }
  std::span<const std::byte> bytes() const;
  std::span<std::byte> mutable_bytes();

  /// The element at a row-major position, of whatever type.
  double at(std::int64_t index) const;
  /// The only element.
  double item() const;

  /// The same elements in another shape. One size may be -1, to be worked out.
  Array reshape(const Shape& shape) const;
  /// The rows from `first` up to `last`, without a copy.
  Array slice(std::int64_t first, std::int64_t last) const;
  /// The given rows, in the given order.
  Array take(std::span<const std::int32_t> rows) const;
  /// A float becomes an integer by rounding towards zero, within the type's range, and NaN becomes 0.
  Array astype(DType dtype) const;

  /// The float32 quotient. 8-bit data stays 8-bit in memory, and a model divides each batch as it reads it.
  friend Array operator/(const Array& array, double divisor);
  /// What memory holds. This array equals `stored() / divisor()` where the divisor is not 1.
  Array stored() const;
  float divisor() const;

  /// Equal in type, in shape and bit for bit.
  friend bool operator==(const Array& a, const Array& b);

 private:
  struct Quotient;

  static Array sized(const Shape& shape, DType dtype, std::size_t count);
  void expect(DType dtype) const;
  Array divided_like_this(Array stored) const;

  Shape shape_;
  DType stored_dtype_ = DType::Float32;
  bool owned_ = false;
  std::shared_ptr<const std::byte> data_;
  std::shared_ptr<Quotient> divided_;
};

/// One array or several: a model's inputs, targets or outputs.
class Arrays : public std::vector<Array> {
 public:
  using std::vector<Array>::vector;
  Arrays(Array array) { push_back(std::move(array)); }
  Arrays(std::vector<Array> arrays) : std::vector<Array>(std::move(arrays)) {}
};

/// Joins arrays of one type along their first axis.
Array concatenate(const Arrays& arrays);

/// Turns class numbers into one-hot float32 rows. With `num_classes` 0, the largest label decides.
Array to_categorical(const Array& labels, std::int64_t num_classes = 0);

}  // namespace kerata
