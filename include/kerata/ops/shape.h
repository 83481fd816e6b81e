#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kerata/ops/axis_list.h"
#include "kerata/tensor.h"

/// Operations that move, repeat, join and split elements. Where no axis is given, `x` is flattened first.
namespace kerata {

/// One size may be -1, to be worked out.
Tensor reshape(const Tensor& x, const Shape& newshape);
/// All elements, along one axis.
Tensor ravel(const Tensor& x);
/// Axis i of the result is axis `axes[i]` of `x`. With none, reverses the axes.
Tensor transpose(const Tensor& x, const Axes& axes = {});
Tensor swapaxes(const Tensor& x, int axis1, int axis2);
/// Moves axes to new places, and leaves the others in their order.
Tensor moveaxis(const Tensor& x, const AxisList& source, const AxisList& destination);
/// Adds axes of size 1, which are these axes of the result.
Tensor expand_dims(const Tensor& x, const AxisList& axis);
/// Drops these axes, which must have size 1, or by default all that have.
Tensor squeeze(const Tensor& x, const AxisList& axis = {});
/// A size of `kAnySize` stays as it is.
Tensor broadcast_to(const Tensor& x, const Shape& shape);
/// Splits, reorders and merges axes by a pattern of einops: `rearrange(x, "b (h d) -> h b d", {{"h", 8}})`.
Tensor rearrange(const Tensor& tensor, const std::string& pattern,
                 const std::map<std::string, std::int64_t>& axes_lengths = {});

/// Reverses the elements along these axes.
Tensor flip(const Tensor& x, const AxisList& axis = {});
/// `flip(x, 1)`.
Tensor fliplr(const Tensor& x);
/// `flip(x, 0)`.
Tensor flipud(const Tensor& x);
/// `k` quarter turns, from the first of two axes towards the second.
Tensor rot90(const Tensor& array, int k = 1, const Axes& axes = {0, 1});
/// Shifts elements towards the end, from where they come round to the start. The result has the shape of `x`.
Tensor roll(const Tensor& x, const IntOrList& shift, const AxisList& axis = {});
/// Repeats the whole of `x` along each of its last axes, and along new first ones if `repeats` has more.
Tensor tile(const Tensor& x, const IntOrList& repeats);
/// Repeats each element in its place, all as often or each by its own count.
Tensor repeat(const Tensor& x, const IntOrList& repeats, std::optional<int> axis = {});

/// How many elements `pad` adds before and after each axis. One pair, or one number, stands for all.
class PadWidth {
 public:
  using Pair = std::pair<std::int64_t, std::int64_t>;

  PadWidth() = default;
  PadWidth(std::int64_t all) : pairs_{{all, all}} {}
  PadWidth(std::initializer_list<Pair> pairs) : pairs_(pairs) {}
  PadWidth(std::vector<Pair> pairs) : pairs_(std::move(pairs)) {}

  const std::vector<Pair>& pairs() const { return pairs_; }

 private:
  std::vector<Pair> pairs_;
};

/// What `pad` adds. The examples put two elements before `3 6 9`.
enum class PadMode {
  Constant,    ///< `0 0`, or `constant_values`.
  Edge,        ///< `3 3`.
  LinearRamp,  ///< `0 1.5`.
  Maximum,     ///< `9 9`.
  Mean,        ///< `6 6`.
  Median,      ///< `6 6`.
  Minimum,     ///< `3 3`.
  Reflect,     ///< `9 6`.
  Symmetric,   ///< `6 3`.
  Wrap,        ///< `6 9`.
  Empty,       ///< `0 0`.
  Circular,    ///< The same as `Wrap`.
};

/// `constant_values` is a scalar, a pair for before and after, or such a pair for each axis.
Tensor pad(const Tensor& x, const PadWidth& pad_width, PadMode mode = PadMode::Constant,
           const Tensor& constant_values = {});

/// Joins tensors along an axis that they have.
Tensor concatenate(const Tensors& xs, int axis);
Tensor append(const Tensor& x1, const Tensor& x2, std::optional<int> axis = {});
/// Joins tensors of one shape along a new axis.
Tensor stack(const Tensors& x, int axis = 0);
/// Joins along axis 1, or vectors end to end.
Tensor hstack(const Tensors& xs);
/// Joins along axis 0. A vector is a row.
Tensor vstack(const Tensors& xs);
/// Joins along axis 2. A vector is a row, and a matrix has a depth of 1.
Tensor dstack(const Tensors& xs);
/// Joins along axis 1. A vector is a column.
Tensor column_stack(const Tensors& xs);

/// The inverse of `stack`. `num`, if given, must be the size of the axis.
Tensors unstack(const Tensor& x, std::optional<std::int64_t> num = {}, int axis = 0);
/// So many equal parts or, for a list, the parts between those places.
Tensors split(const Tensor& x, const IntOrList& indices_or_sections, int axis = 0);
/// The same as `split`, but where equal parts are not possible the first ones are longer by one.
Tensors array_split(const Tensor& x, const IntOrList& indices_or_sections, int axis = 0);
/// Splits along axis 1, or a vector along its only one.
Tensors hsplit(const Tensor& x, const IntOrList& indices_or_sections);
/// Splits along axis 0.
Tensors vsplit(const Tensor& x, const IntOrList& indices_or_sections);
/// Splits along axis 2.
Tensors dsplit(const Tensor& x, const IntOrList& indices_or_sections);

/// With `IJ` vector i runs along axis i of the grid. `XY` swaps the first two.
enum class GridIndexing { XY, IJ };

/// Each vector, broadcast to the grid that they all span.
Tensors meshgrid(const Tensors& x, GridIndexing indexing = GridIndexing::XY);

/// A matrix's diagonal `k`, or the matrix that has a vector there. Diagonals above the main one are positive.
Tensor diag(const Tensor& x, int k = 0);
/// The matrix that has all elements of `x` on its diagonal `k`.
Tensor diagflat(const Tensor& x, int k = 0);
/// Drops two axes, and adds a last one along their diagonal.
Tensor diagonal(const Tensor& x, int offset = 0, int axis1 = 0, int axis2 = 1);
/// Zeros above the diagonal `k` of the last two axes.
Tensor tril(const Tensor& x, int k = 0);
/// Zeros below the diagonal `k` of the last two axes.
Tensor triu(const Tensor& x, int k = 0);
/// The powers of a vector from `N - 1` down to 0, as columns. By default the matrix is square.
Tensor vander(const Tensor& x, std::optional<std::int64_t> N = {}, bool increasing = false);

}  // namespace kerata
