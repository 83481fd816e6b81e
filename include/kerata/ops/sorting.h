#pragma once

#include <optional>

#include "kerata/tensor.h"

/// Sorting is stable, and takes NaN for greater than any number. Indices are int32. With `std::nullopt` for an axis,
/// `x` is flattened first.
namespace kerata {

/// Ascending.
Tensor sort(const Tensor& x, std::optional<int> axis = -1);
/// The indices at which `take_along_axis` gives `sort(x)`.
Tensor argsort(const Tensor& x, std::optional<int> axis = -1);
/// The first `kth + 1` of those indices, then the rest in ascending order.
Tensor argpartition(const Tensor& x, std::int64_t kth, std::optional<int> axis = -1);

struct TopK {
  Tensor values;
  Tensor indices;
};

/// The `k` greatest elements along the last axis, descending and stable whatever the two flags say.
TopK top_k(const Tensor& x, std::int64_t k, bool sorted = true, bool is_stable = true);
/// Whether fewer than `k` predictions along the last axis are greater than the one at the target.
Tensor in_top_k(const Tensor& targets, const Tensor& predictions, std::int64_t k);

/// Whether `searchsorted` gives the place before or after equal elements.
enum class SearchSide { Left, Right };

/// Where in an ascending vector each value would go.
Tensor searchsorted(const Tensor& sorted_sequence, const Tensor& values, SearchSide side = SearchSide::Left);
/// How many of the ascending `bins` are at most each element. If they descend, how many are greater.
Tensor digitize(const Tensor& x, const Tensor& bins);
/// Whether each element of `x1` is anywhere in `x2`. `assume_unique` changes nothing.
Tensor isin(const Tensor& x1, const Tensor& x2, bool assume_unique = false, bool invert = false);

struct UniqueOptions {
  bool sorted = true;           ///< Changes nothing: the values always ascend.
  bool return_index = false;    ///< Where each value first is in `x`.
  bool return_inverse = false;  ///< Where each element of `x` is among the values.
  bool return_counts = false;
  std::optional<int> axis{};           ///< If given, whole parts along it are compared.
  std::optional<std::int64_t> size{};  ///< Cuts or pads the values. Without it, `x` inside a trace must be a constant.
  std::optional<double> fill_value{};  ///< What to pad with; by default the least value.
};

/// The distinct values, followed by what the options ask for. No NaN equals another. As in Keras on JAX, the values
/// have a gradient only if `size` is given.
Tensors unique(const Tensor& x, const UniqueOptions& options = {});

}  // namespace kerata
