#pragma once

#include <functional>
#include <vector>

#include "kerata/tensor.h"

/// Loops and branches that are compiled into the graph. A body is called only to be traced. It may use outer tensors,
/// and read and assign variables.
namespace kerata {

/// What one iteration of `scan` gives, and what the whole loop gives, with the outputs stacked.
struct ScanResult {
  Tensors carries;
  Tensors outputs{};
};

/// A loop over the first axis of `inputs`. With `reverse` it runs from the last row to the first, and each output stays
/// at the place of its input.
ScanResult scan(const std::function<ScanResult(const Tensors& carries, const Tensors& inputs)>& body,
                const Tensors& initial, const Tensors& inputs, bool reverse = false);

/// Calls `body` on `initial`, then on what it gave, while `condition` gives true and, if that is defined, at most
/// `maximum_iterations` times. As in Keras on JAX it has no gradient, which `scan` and `fori_loop` have.
Tensors while_loop(const std::function<Tensor(const Tensors&)>& condition,
                   const std::function<Tensors(const Tensors&)>& body, const Tensors& initial,
                   const Tensor& maximum_iterations = {});

/// The same for each int32 `index` from `lower` up to `upper`. It has a gradient if the trace knows both.
Tensors fori_loop(const Tensor& lower, const Tensor& upper,
                  const std::function<Tensors(const Tensor& index, const Tensors&)>& body, const Tensors& initial);

/// The results of one of the two functions, which must agree in shapes and types. The other one does not run.
Tensors cond(const Tensor& predicate, const std::function<Tensors()>& if_true,
             const std::function<Tensors()>& if_false);
Tensor cond(const Tensor& predicate, const std::function<Tensor()>& if_true, const std::function<Tensor()>& if_false);

/// Keras's `switch`: the results of the branch at `index`, which is clamped into range.
Tensors switch_case(const Tensor& index, const std::vector<std::function<Tensors()>>& branches);

/// `f` of each row of `inputs`, stacked.
Tensors map(const std::function<Tensors(const Tensors&)>& f, const Tensors& inputs);
/// The same as `map`: the rows are computed one after another.
Tensors vectorized_map(const std::function<Tensors(const Tensors&)>& f, const Tensors& inputs);

/// Each element along `axis` joined with all before it, or with `reverse` after it, in a number of steps that grows
/// with the logarithm of their count. `f` is associative, and takes any number of elements along that axis.
Tensors associative_scan(const std::function<Tensors(const Tensors& a, const Tensors& b)>& f, const Tensors& elements,
                         bool reverse = false, int axis = 0);

}  // namespace kerata
