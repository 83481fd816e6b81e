#pragma once

#include <array>
#include <functional>
#include <utility>
#include <vector>

#include "kerata/tensor.h"

/// Operations on tensors, with the names and the broadcasting of `keras.ops`. Outside a trace each runs at once.
/// Mixed types give float32 if either is float32, else uint32 if either is that, else int32.
namespace kerata {

Tensor full(const Shape& shape, double value, DType dtype = DType::Float32);
Tensor zeros(const Shape& shape, DType dtype = DType::Float32);
Tensor ones(const Shape& shape, DType dtype = DType::Float32);
/// Each element is its index along `axis`.
Tensor iota(const Shape& shape, int axis, DType dtype = DType::Int32);
/// The numbers from 0 to `count - 1`.
Tensor arange(std::int64_t count, DType dtype = DType::Int32);
/// Float32, with a new last axis. As in Keras, a number that is out of range gives zeros, so -1 can mean "none".
Tensor one_hot(const Tensor& labels, std::int64_t classes);

Tensor cast(const Tensor& x, DType dtype);
/// `x`, as a constant through which no gradient flows.
Tensor stop_gradient(const Tensor& x);

Tensor operator-(const Tensor& x);
Tensor operator+(const Tensor& a, const Tensor& b);
Tensor operator-(const Tensor& a, const Tensor& b);
Tensor operator*(const Tensor& a, const Tensor& b);
/// Always float32.
Tensor operator/(const Tensor& a, const Tensor& b);
/// Has the sign of `b`, as in Python.
Tensor operator%(const Tensor& a, const Tensor& b);

Tensor operator==(const Tensor& a, const Tensor& b);
Tensor operator!=(const Tensor& a, const Tensor& b);
Tensor operator<(const Tensor& a, const Tensor& b);
Tensor operator<=(const Tensor& a, const Tensor& b);
Tensor operator>(const Tensor& a, const Tensor& b);
Tensor operator>=(const Tensor& a, const Tensor& b);

/// Logical on bool, bitwise on integers.
Tensor operator&(const Tensor& a, const Tensor& b);
Tensor operator|(const Tensor& a, const Tensor& b);
Tensor operator^(const Tensor& a, const Tensor& b);
Tensor logical_not(const Tensor& x);
/// Of uint32.
Tensor right_shift(const Tensor& x, const Tensor& bits);

Tensor abs(const Tensor& x);
Tensor sign(const Tensor& x);
Tensor floor(const Tensor& x);
Tensor ceil(const Tensor& x);
Tensor exp(const Tensor& x);
Tensor expm1(const Tensor& x);
Tensor log(const Tensor& x);
Tensor log1p(const Tensor& x);
Tensor sqrt(const Tensor& x);
/// `1 / sqrt(x)`.
Tensor rsqrt(const Tensor& x);
Tensor square(const Tensor& x);
Tensor tanh(const Tensor& x);
Tensor erf(const Tensor& x);
Tensor sin(const Tensor& x);
Tensor cos(const Tensor& x);
Tensor isfinite(const Tensor& x);
/// Always float32.
Tensor power(const Tensor& base, const Tensor& exponent);
Tensor maximum(const Tensor& a, const Tensor& b);
Tensor minimum(const Tensor& a, const Tensor& b);
Tensor clip(const Tensor& x, const Tensor& low, const Tensor& high);
Tensor where(const Tensor& condition, const Tensor& if_true, const Tensor& if_false);
/// a / b, and 0 where b is 0.
Tensor divide_no_nan(const Tensor& a, const Tensor& b);

Tensor relu(const Tensor& x);
Tensor sigmoid(const Tensor& x);
/// `log(1 + exp(x))`, with no overflow.
Tensor softplus(const Tensor& x);
Tensor softmax(const Tensor& x, int axis = -1);
Tensor log_softmax(const Tensor& x, int axis = -1);

/// One axis, several, or by default all of them. A negative axis counts from the end.
class AxisList {
 public:
  AxisList() : all_(true) {}
  AxisList(int axis) : axes_{axis} {}
  AxisList(std::initializer_list<int> axes) : axes_(axes) {}
  AxisList(Axes axes) : axes_(std::move(axes)) {}

  /// The axes of `shape` that are meant, ascending.
  Axes resolve(const Shape& shape) const;

 private:
  Axes axes_;
  bool all_ = false;
};

/// Each of these six drops the axes that it reduces or, with `keepdims`, leaves them with size 1.
Tensor sum(const Tensor& x, const AxisList& axes = {}, bool keepdims = false);
Tensor mean(const Tensor& x, const AxisList& axes = {}, bool keepdims = false);
Tensor max(const Tensor& x, const AxisList& axes = {}, bool keepdims = false);
Tensor min(const Tensor& x, const AxisList& axes = {}, bool keepdims = false);
Tensor any(const Tensor& x, const AxisList& axes = {}, bool keepdims = false);
Tensor all(const Tensor& x, const AxisList& axes = {}, bool keepdims = false);
/// The int32 index of the first largest element.
Tensor argmax(const Tensor& x, int axis = -1);

/// One size may be -1, to be worked out.
Tensor reshape(const Tensor& x, const Shape& shape);
/// With no order, reverses the axes.
Tensor transpose(const Tensor& x, const Axes& order = {});
/// Adds an axis of size 1, which is `axis` of the result.
Tensor expand_dims(const Tensor& x, int axis);
/// Drops `axis`, which must have size 1.
Tensor squeeze(const Tensor& x, int axis);
Tensor broadcast_to(const Tensor& x, const Shape& shape);
/// Reverses the elements along these axes.
Tensor flip(const Tensor& x, const AxisList& axes);
/// Python's `start:stop:step` along one axis, with a positive step.
Tensor slice(const Tensor& x, int axis, std::int64_t start, std::int64_t stop, std::int64_t step = 1);
/// `size` elements along one axis from the scalar `start`, which is checked as an index of `take` is.
Tensor dynamic_slice(const Tensor& x, int axis, const Tensor& start, std::int64_t size);
/// `x`, with `update` written along one axis from the scalar `start`, which is checked as an index of `take` is.
Tensor slice_update(const Tensor& x, int axis, const Tensor& start, const Tensor& update);
/// Adds zeros before and after each axis.
Tensor pad(const Tensor& x, const std::vector<std::pair<std::int64_t, std::int64_t>>& widths);
Tensor concatenate(const Tensors& parts, int axis);
/// Joins tensors of one shape along a new axis.
Tensor stack(const Tensors& parts, int axis = 0);
/// `count` equal parts.
Tensors split(const Tensor& x, int count, int axis = 0);
/// The rows of `table` at `indices`, which have any shape. A negative one counts from the end. One that is out of
/// range ends the call that computed it in an `InputError`, and that call then assigns no variable.
Tensor take(const Tensor& table, const Tensor& indices);

/// The matrix product over the last two axes; the others are broadcast.
Tensor matmul(const Tensor& a, const Tensor& b);

/// A height and a width. One number stands for both.
struct Size2D {
  Size2D(std::int64_t both) : height(both), width(both) {}
  Size2D(std::int64_t height, std::int64_t width) : height(height), width(width) {}
  bool operator==(const Size2D&) const = default;

  std::int64_t height;
  std::int64_t width;
};

/// `Valid` adds none. `Same` adds enough for the output's size to be the input's over the stride, rounded up.
enum class Padding { Valid, Same };

struct ConvOptions {
  Size2D strides = 1;
  Padding padding = Padding::Valid;
  Size2D dilation_rate = 1;
};

/// `x` is (batch, height, width, channels) and `kernel` is (height, width, channels / groups, filters).
Tensor conv2d(const Tensor& x, const Tensor& kernel, const ConvOptions& options = {});
/// The transpose of a `conv2d` that pads an `output_size` image by `pad_before` at the top and the left, and by what
/// `x`'s size implies at the other ends. `kernel` is (height, width, filters, channels).
Tensor conv2d_transpose(const Tensor& x, const Tensor& kernel, Size2D output_size, Size2D strides, Size2D pad_before,
                        Size2D dilation_rate = 1);
/// `x` is (batch, height, width, channels), here and in the next.
Tensor max_pool2d(const Tensor& x, Size2D pool_size, Size2D strides, Padding padding = Padding::Valid);
/// Padding is left out of the average.
Tensor average_pool2d(const Tensor& x, Size2D pool_size, Size2D strides, Padding padding = Padding::Valid);

/// What one iteration of `scan` gives, and what the whole loop gives, with the outputs stacked.
struct ScanResult {
  Tensors carries;
  Tensors outputs{};
};

/// A loop over the first axis of `inputs`, compiled once. The body may use outer tensors and read variables.
/// With `reverse` it runs from the last row to the first, and each output stays at the place of its input.
ScanResult scan(const std::function<ScanResult(const Tensors& carries, const Tensors& inputs)>& body,
                const Tensors& initial, const Tensors& inputs, bool reverse = false);

/// The number of replicas that the function being traced will run on; 1 outside a trace.
int num_replicas();
/// This replica's number, as an int32 scalar.
Tensor replica_id();
/// The sum of `x` over all replicas.
Tensor all_reduce(const Tensor& x);

}  // namespace kerata
