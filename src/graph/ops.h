#pragma once

#include <optional>

#include "graph/node.h"

// One function an op. Each checks its operands, throws an InputError if they do not fit, and works out the result's
// type. Nothing is broadcast or converted implicitly. One that would change nothing returns its operand.
namespace kerata::graph {

Value parameter(Type type);
Value constant(Array array);
// A scalar constant, broadcast.
Value splat(double value, const Type& type);
// The number that every element holds, if `value` is a constant of one element or a broadcast of one.
std::optional<double> splat_value(const Value& value);
// Each element is its index along `axis`.
Value iota(const Type& type, int axis);
// A uint32 scalar.
Value replica_id();

// Not takes bool. Negate, Abs and Sign take float32 or int32. The rest take float32.
Value unary(Op op, const Value& x);
// Both operands have one type. Comparisons take any, and give bool. And, Or and Xor take bool, int32 or uint32;
// ShiftRight uint32; Power float32. The rest take float32, int32 or uint32. Integers wrap and divide towards zero;
// an integer x / 0 has all bits set, and x % 0 is x. A remainder has the dividend's sign. Maximum and Minimum give NaN
// if either operand is NaN.
Value binary(Op op, const Value& a, const Value& b);
Value select(const Value& condition, const Value& if_true, const Value& if_false);
// A float becomes an integer as in convert_element(). Anything but 0 becomes true.
Value convert(const Value& x, DType dtype);

// Axis i of `x` becomes axis `axes[i]` of `shape`, which has the same size. `axes` ascend.
Value broadcast(const Value& x, const Shape& shape, Axes axes);
Value reshape(const Value& x, const Shape& shape);
// Axis i of the result is axis `order[i]` of `x`.
Value transpose(const Value& x, Axes order);
Value reverse(const Value& x, Axes axes);
Value slice(const Value& x, SliceSpec spec);
Value pad(const Value& x, PadSpec spec);
// `starts` are int32 scalars, one an axis, and follow the arrays as operands. They are clamped so that the part fits.
Value dynamic_slice(const Value& x, const Values& starts, const Shape& shape);
Value dynamic_update_slice(const Value& x, const Value& update, const Values& starts);
Value concatenate(const Values& parts, int axis);
// The rows of `table` at the int32 vector `indices`, which are clamped into range.
Value gather(const Value& table, const Value& indices);
// Gather's transpose: `rows` rows of zeros, with row i of the float32 `updates` added to row `indices[i]`, clamped.
Value scatter_add(const Value& updates, const Value& indices, std::int64_t rows);

// Of float32, int32 or uint32. The axes are removed. Max and Min give NaN if an element is NaN.
Value reduce(const Value& x, Reduction reduction, Axes axes);
Value reduce_window(const Value& x, const PoolSpec& spec);
// Sends each element of `gradient` to the first largest element of its window of `x`.
Value max_pool_grad(const Value& x, const Value& gradient, const PoolSpec& spec);
// Float32 (m, k) by (k, n), or (batch, m, k) by (batch, k, n).
Value dot(const Value& lhs, const Value& rhs, DotSpec spec = {});
// `x` is (batch, height, width, channels) and `kernel` is (height, width, channels / groups, filters).
Value conv(const Value& x, const Value& kernel, const ConvSpec& spec);
Value conv_input_grad(const Value& gradient, const Value& kernel, const Shape& input_shape, const ConvSpec& spec);
Value conv_kernel_grad(const Value& x, const Value& gradient, const Shape& kernel_shape, const ConvSpec& spec);
// The sum over all replicas, of float32, int32 or uint32.
Value all_reduce(const Value& x);

// One Result node for each result of the loop. See ScanSpec.
Values scan(const Values& operands, ScanSpec spec);
Value stop_gradient(const Value& x);
// A new node that equals `x`, so that a gradient can tell this use of `x` from others. simplify() removes it.
Value alias(const Value& x);

// The same op and attributes on other operands of the same types.
Value with_operands(const Value& value, Values operands);

inline Value operator-(const Value& x) { return unary(Op::Negate, x); }
inline Value operator+(const Value& a, const Value& b) { return binary(Op::Add, a, b); }
inline Value operator-(const Value& a, const Value& b) { return binary(Op::Subtract, a, b); }
inline Value operator*(const Value& a, const Value& b) { return binary(Op::Multiply, a, b); }
inline Value operator/(const Value& a, const Value& b) { return binary(Op::Divide, a, b); }

}  // namespace kerata::graph
