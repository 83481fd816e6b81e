#pragma once

#include <optional>

#include "graph/node.h"

// Short ways to call make(). Nothing is broadcast or converted implicitly. One that would change nothing returns its
// operand. Arithmetic takes the 32-bit types alone; the others are moved, selected, compared and converted.
namespace kerata::graph {

Value parameter(Type type);
Value constant(Array array);
// A scalar constant, broadcast.
Value splat(double value, const Type& type);
// The number that every element holds, if `value` is a constant of one element or a broadcast of one.
std::optional<double> splat_value(const Value& value);
// Each element is its index along `axis`. Of a 32-bit type.
Value iota(const Type& type, int axis);
// A uint32 scalar.
Value replica_id();

// Not takes bool, int32 or uint32. Negate, Abs and Sign take float32 or int32. The rest take float32. Round takes ties
// to even.
Value unary(Op op, const Value& x);
// Both operands have one type. Comparisons take any, and give bool. And, Or and Xor take bool, int32 or uint32; the
// shifts int32 or uint32; Power and Atan2 float32. The rest take float32, int32 or uint32. Integers wrap and divide
// towards zero; an integer x / 0 has all bits set, and x % 0 is x. A remainder has the dividend's sign. Maximum and
// Minimum give NaN if either operand is NaN. ShiftRight keeps an int32's sign. A shift by a number that is not from 0
// to 31 moves all bits out.
Value binary(Op op, const Value& a, const Value& b);
Value select(const Value& condition, const Value& if_true, const Value& if_false);
// A float becomes an integer as in convert_element(), and a narrower float by rounding to the nearest. An integer
// wraps. Anything but 0 becomes true.
Value convert(const Value& x, DType dtype);
// The same bits, as another type of the same size. Neither is bool.
Value bitcast(const Value& x, DType dtype);

// Axis i of `x` becomes axis `axes[i]` of `shape`, which has the same size. `axes` ascend.
Value broadcast(const Value& x, const Shape& shape, Axes axes);
Value reshape(const Value& x, const Shape& shape);
// Axis i of the result is axis `order[i]` of `x`.
Value transpose(const Value& x, Axes order);
Value reverse(const Value& x, Axes axes);
Value slice(const Value& x, SliceSpec spec);
// From `start` up to `limit` along one axis.
Value slice_along(const Value& x, int axis, std::int64_t start, std::int64_t limit);
Value pad(const Value& x, PadSpec spec);
Value concatenate(const Values& parts, int axis);
// simplify() removes it, so no backend sees one.
Value stop_gradient(const Value& x);
// A new node that equals `x`, so that a gradient can tell this use of `x` from others. simplify() removes it.
Value alias(const Value& x);

// `starts` are int32 scalars, one an axis, and follow the arrays as operands. They are clamped so that the part fits.
Value dynamic_slice(const Value& x, const Values& starts, const Shape& shape);
Value dynamic_update_slice(const Value& x, const Value& update, const Values& starts);
// For each place along the batch axes, which may be none, the rows of `table` at `indices`, clamped into range.
// `table` is (batch..., rows, row...), the int32 `indices` are (batch..., count), the result (batch..., count, row...).
Value gather(const Value& table, const Value& indices);
// `table`, with each row of `updates` joined to the row that gather() would read for it. Set takes any type, and the
// rest a 32-bit one.
Value scatter(const Value& table, const Value& indices, const Value& updates, Combine combine);
struct Sorted {
  Value values, indices;
};
// Along the last axis, ascending and stable, of a 32-bit type. -0 equals 0, and NaNs equal each other and come last.
Sorted sort(const Value& x);

// Of a 32-bit type. The axes are removed. Max and Min give NaN if an element is NaN.
Value reduce(const Value& x, Reduction reduction, Axes axes);
// Each element is the sum or the product of those up to and including it, of a 32-bit type.
Value cumulate(const Value& x, CumulateSpec spec);
// The sum over all replicas, of a 32-bit type.
Value all_reduce(const Value& x);
// Both take one axis. Replica r gets part r of the float32 sum; and each gets all the replicas' values, joined.
Value reduce_scatter(const Value& x, int replicas);
Value all_gather(const Value& x, int replicas);

// The rest take float32. `x` is (batch, 1 to 3 axes, channels).
Value reduce_window(const Value& x, PoolSpec spec);
// Sends each element of `gradient` to the first largest element of its window of `x`.
Value max_pool_grad(const Value& x, const Value& gradient, PoolSpec spec);
// (m, k) by (k, n), or (batch, m, k) by (batch, k, n).
Value dot(const Value& lhs, const Value& rhs, DotSpec spec = {});
// `kernel` is (the window's axes, channels / groups, filters).
Value conv(const Value& x, const Value& kernel, ConvSpec spec);
Value conv_input_grad(const Value& gradient, const Value& kernel, const Shape& input_shape, ConvSpec spec);
Value conv_kernel_grad(const Value& x, const Value& gradient, const Shape& kernel_shape, ConvSpec spec);

// The ops with bodies. Each gives one Result node for each of its results.

// The operands are `carries` initial values, `inputs` arrays whose first axis has size `length`, and values that no
// iteration changes. The body takes them in that order, each input without its first axis, and gives the next carries
// and then its outputs. The results are the last carries, then the stacked outputs. With `reverse` the iterations run
// from the last to the first; outputs stay at the place of their inputs.
Values scan(const Values& operands, Body body, const ScanSpec& spec);
// The operands are the initial carries, then values that no iteration changes, and both bodies take them all. While
// `condition` gives true, a bool scalar, `body` gives the next carries. The results are the last carries.
Values while_loop(const Values& operands, Body condition, Body body);
// The results of the branch at `index`, an int32 scalar that is clamped into range, on `arguments`. The node's operands
// are the index and then those. No other branch runs.
Values cond(const Value& index, const Values& arguments, Bodies branches);
// The results of `body`, which starts only when all operands are ready, and shares no work with the graph around it.
Values call(const Values& operands, Body body);
// The results of `plain`. `gradient` may be null. Otherwise it takes the operands, the results and a float32 gradient
// for each result, and gives one for each of the first operands; those of the rest come from `plain`. simplify()
// removes it, so no backend sees a second body.
Values composite(const Values& operands, CompositeSpec spec, Body plain, Body gradient = nullptr);

// The same op, attributes and bodies on other operands of the same types.
Value with_operands(const Value& value, Values operands);

inline Value operator-(const Value& x) { return unary(Op::Negate, x); }
inline Value operator+(const Value& a, const Value& b) { return binary(Op::Add, a, b); }
inline Value operator-(const Value& a, const Value& b) { return binary(Op::Subtract, a, b); }
inline Value operator*(const Value& a, const Value& b) { return binary(Op::Multiply, a, b); }
inline Value operator/(const Value& a, const Value& b) { return binary(Op::Divide, a, b); }

}  // namespace kerata::graph
