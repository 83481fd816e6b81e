#include "kerata/array.h"

#include <cmath>
#include <cstring>
#include <mutex>

#include "core/convert.h"
#include "core/format.h"
#include "core/limits.h"
#include "core/mapped_file.h"
#include "core/memory.h"
#include "core/reshape.h"

namespace kerata {

// The float32 elements of a divided 8-bit array are made only if someone reads them.
struct Array::Quotient {
  float divisor = 1;
  std::once_flag computed;
  Array values;
};

namespace {

std::size_t row_bytes(const Shape& shape, DType dtype) { return shape.slice(1).elements() * size_of(dtype); }

Array divide_now(const Array& array, float divisor) {
  Array quotient = array.astype(DType::Float32);
  for (float& value : quotient.mutable_values()) value /= divisor;
  return quotient;
}

template <class To, class From>
std::vector<To> narrowed(const std::vector<From>& values) {
  std::vector<To> narrow(values.size());
  for (std::int64_t i = 0; i < std::ssize(values); ++i) narrow[i] = narrow_element<To>(values[i], i);
  return narrow;
}

}  // namespace

Array::Array(const Shape& shape, const std::vector<std::int64_t>& values)
    : Array(shape, narrowed<std::int32_t>(values)) {}

Array::Array(const Shape& shape, const std::vector<std::uint64_t>& values)
    : Array(shape, narrowed<std::uint32_t>(values)) {}

Array::Array(const Shape& shape, const std::vector<double>& values) : Array(shape, narrowed<float>(values)) {}

Array Array::uninitialized(const Shape& shape, DType dtype) {
  Array array = borrow(shape, dtype, allocate(shape.elements() * size_of(dtype)));
  array.owned_ = true;
  return array;
}

Array Array::borrow(const Shape& shape, DType dtype, std::shared_ptr<const std::byte> data) {
  Array array;
  array.shape_ = shape;
  array.stored_dtype_ = dtype;
  array.data_ = std::move(data);
  return array;
}

Array Array::zeros(const Shape& shape, DType dtype) {
  Array array = uninitialized(shape, dtype);
  std::memset(array.mutable_bytes().data(), 0, array.bytes().size());
  return array;
}

Array Array::full(const Shape& shape, double value, DType dtype) {
  expect_to_fit(value, dtype);
  Array array = uninitialized(shape, dtype);
  visit_dtype(dtype, [&]<class T>(T) { std::ranges::fill(array.mutable_values<T>(), convert_element<T>(value)); });
  return array;
}

Array Array::sized(const Shape& shape, DType dtype, std::size_t count) {
  if (static_cast<std::int64_t>(count) != shape.elements()) {
    reject("an array of shape {} holds {} values, but {} were given", shape, shape.elements(), count);
  }
  return uninitialized(shape, dtype);
}

void Array::expect(DType wanted) const {
  if (dtype() != wanted) reject("the array holds {}, not {}; convert it with astype()", dtype(), wanted);
}

std::span<const std::byte> Array::bytes() const {
  if (!defined()) reject("the array is undefined: it was never given a shape or values");
  expect_file_unchanged(data_.get());
  if (!divided_) return {data_.get(), size() * size_of(stored_dtype_)};
  std::call_once(divided_->computed, [&] { divided_->values = divide_now(stored(), divisor()); });
  return divided_->values.bytes();
}

std::span<std::byte> Array::mutable_bytes() {
  if (divided_ || !owned_ || data_.use_count() > 1) {
    const auto source = bytes();
    Array copy = uninitialized(shape_, dtype());
    std::memcpy(copy.mutable_bytes().data(), source.data(), source.size());
    expect_file_unchanged(data_.get());
    *this = std::move(copy);
  }
  return {const_cast<std::byte*>(data_.get()), bytes().size()};
}

double Array::at(std::int64_t index) const {
  if (index < 0 || index >= size()) reject("an array of shape {} has no element {}", shape_, index);
  if (divided_) return static_cast<float>(stored().at(index)) / divisor();
  return visit_dtype(dtype(), [&]<class T>(T) { return static_cast<double>(values<T>()[index]); });
}

double Array::item() const {
  if (size() != 1) reject("item() needs an array of one element, but the shape is {}", shape_);
  return at(0);
}

Array Array::stored() const {
  Array plain = *this;
  plain.divided_.reset();
  return plain;
}

float Array::divisor() const { return divided_ ? divided_->divisor : 1; }

Array Array::divided_like_this(Array stored) const { return divided_ ? stored / divisor() : std::move(stored); }

Array Array::reshape(const Shape& shape) const {
  Array reshaped = stored();
  reshaped.shape_ = resolve_reshape(shape_, shape);
  return divided_like_this(std::move(reshaped));
}

Array Array::slice(std::int64_t first, std::int64_t last) const {
  if (first < 0 || first > last || last > rows()) reject("rows {} to {} are not within {} rows", first, last, rows());
  Array part = stored();
  part.shape_[0] = last - first;
  part.data_ = {data_, data_.get() + first * row_bytes(shape_, stored_dtype_)};
  return divided_like_this(std::move(part));
}

Array Array::take(std::span<const std::int32_t> wanted) const {
  Array taken = uninitialized(shape_.with(0, std::ssize(wanted)), stored_dtype_);
  const std::size_t width = row_bytes(shape_, stored_dtype_);
  const std::int64_t count = rows();
  std::byte* out = taken.mutable_bytes().data();
  for (const std::int32_t row : wanted) {
    if (row < 0 || row >= count) reject("row {} is not within {} rows", row, count);
    std::memcpy(out, data_.get() + row * width, width);
    out += width;
  }
  expect_file_unchanged(data_.get());
  return divided_like_this(std::move(taken));
}

Array Array::astype(DType target) const {
  if (target == dtype()) return *this;
  Array converted = uninitialized(shape_, target);
  visit_dtype(dtype(), [&]<class From>(From) {
    visit_dtype(target, [&]<class To>(To) {
      std::ranges::transform(values<From>(), converted.mutable_values<To>().begin(), convert_element<To, From>);
    });
  });
  expect_file_unchanged(data_.get());
  return converted;
}

Array operator/(const Array& array, double divisor) {
  const auto rounded = static_cast<float>(divisor);
  if (array.dtype() != DType::UInt8 || rounded == 1 || !std::isnormal(rounded)) return divide_now(array, rounded);
  Array divided = array;
  divided.divided_ = std::make_shared<Array::Quotient>();
  divided.divided_->divisor = rounded;
  return divided;
}

bool operator==(const Array& a, const Array& b) {
  if (!a.defined() || !b.defined()) return a.defined() == b.defined();
  return a.dtype() == b.dtype() && a.shape() == b.shape() &&
         std::memcmp(a.bytes().data(), b.bytes().data(), a.bytes().size()) == 0;
}

Array concatenate(const Arrays& arrays) {
  if (arrays.empty()) reject("there are no arrays to concatenate");
  const Array& first = arrays.front();
  if (arrays.size() == 1) return first;
  std::int64_t rows = 0;
  bool same_divisor = true;
  for (const Array& array : arrays) {
    if (array.dtype() != first.dtype() || array.shape().slice(1) != first.shape().slice(1)) {
      reject("cannot concatenate {} {} with {} {}", first.dtype(), first.shape(), array.dtype(), array.shape());
    }
    rows += array.rows();
    same_divisor &= array.divisor() == first.divisor();
  }
  const bool stays_divided = same_divisor && first.divisor() != 1;
  Array joined = Array::uninitialized(first.shape().with(0, rows), stays_divided ? DType::UInt8 : first.dtype());
  std::byte* out = joined.mutable_bytes().data();
  for (const Array& array : arrays) {
    const Array part = stays_divided ? array.stored() : array;
    std::memcpy(out, part.bytes().data(), part.bytes().size());
    expect_file_unchanged(part.bytes().data());
    out += part.bytes().size();
  }
  return stays_divided ? joined / first.divisor() : joined;
}

}  // namespace kerata
