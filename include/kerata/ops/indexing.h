#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "kerata/tensor.h"

/// Operations that read and write elements by their indices. A negative index counts from the end. One that is out of
/// range ends the call that computed it in an `InputError`, and that call then assigns no variable.
namespace kerata {

/// Python's `start:stop:step`: `Slice{}` is `:`, `Slice{1, 3}` is `1:3`, and `Slice{.step = -1}` is `::-1`.
struct Slice {
  std::optional<std::int64_t> start{};
  std::optional<std::int64_t> stop{};
  std::int64_t step = 1;
};

/// Python's `None` in a subscript: a new axis of size 1.
struct NewAxis {};
/// Python's `...`: all axes that the rest of a subscript leaves over.
struct Ellipsis {};

/// A tensor holds integers, or is a mask. Inside a trace a mask must be a constant, since it decides a size.
using Subscript = std::variant<std::int64_t, Slice, NewAxis, Ellipsis, Tensor>;

/// NumPy's `x[key]`: `get_item(x, {Ellipsis{}, Slice{1, 3}, 0})` is `x[..., 1:3, 0]`.
Tensor get_item(const Tensor& x, const std::vector<Subscript>& key);

/// Python's `start:stop:step` along one axis.
Tensor slice(const Tensor& x, int axis, std::int64_t start, std::int64_t stop, std::int64_t step = 1);
/// `size` elements along one axis from the scalar `start`.
Tensor dynamic_slice(const Tensor& x, int axis, const Tensor& start, std::int64_t size);
/// The part of this shape that starts at a scalar for each axis, or at one vector of them. A size of -1 reaches to the
/// end, from a start that inside a trace must be a constant.
Tensor slice(const Tensor& inputs, const Tensors& start_indices, const Shape& shape);
/// `x`, with `update` written along one axis from the scalar `start`.
Tensor slice_update(const Tensor& x, int axis, const Tensor& start, const Tensor& update);
/// `inputs`, with `updates` written from a scalar for each axis, or from one vector of them.
Tensor slice_update(const Tensor& inputs, const Tensors& start_indices, const Tensor& updates);

/// The rows of `x`, or its parts along another axis, at `indices`, whose axes take the place of that one. With
/// `std::nullopt`, which is Keras's default, `x` is flattened first.
Tensor take(const Tensor& x, const Tensor& indices, std::optional<int> axis = 0);
/// Each place along the other axes, which are broadcast, has indices of its own. With no axis, `x` is flattened first.
Tensor take_along_axis(const Tensor& x, const Tensor& indices, std::optional<int> axis = {});

/// How `scatter_update` joins an update with what is there.
enum class ScatterReduction { Add, Max, Min, Mul };

/// Zeros, with `values` added at `indices`, whose last axis holds an index for each of the first axes of `shape`.
Tensor scatter(const Tensor& indices, const Tensor& values, const Shape& shape);
/// `inputs`, with `updates[i]` at the place `indices[i]` of its first axes. With no reduction the last update wins.
Tensor scatter_update(const Tensor& inputs, const Tensor& indices, const Tensor& updates,
                      std::optional<ScatterReduction> reduction = {});

/// Row i of each of these four joins the rows of `data` whose id is i. A row with a negative id is left out. By default
/// the largest id decides `num_segments`, and inside a trace the ids must then be constant. `sorted` changes nothing.
Tensor segment_sum(const Tensor& data, const Tensor& segment_ids, std::optional<std::int64_t> num_segments = {},
                   bool sorted = false);
Tensor segment_prod(const Tensor& data, const Tensor& segment_ids, std::optional<std::int64_t> num_segments = {},
                    bool sorted = false);
Tensor segment_max(const Tensor& data, const Tensor& segment_ids, std::optional<std::int64_t> num_segments = {},
                   bool sorted = false);
Tensor segment_min(const Tensor& data, const Tensor& segment_ids, std::optional<std::int64_t> num_segments = {},
                   bool sorted = false);

/// For each axis of `shape`, the index along it of these row-major positions.
Tensors unravel_index(const Tensor& indices, const Shape& shape);
/// For each axis, the index along it of each element that is not 0. Inside a trace `x` must be a constant.
Tensors nonzero(const Tensor& x);

}  // namespace kerata
