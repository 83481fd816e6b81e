#include "tensor/gradients.h"

#include <algorithm>

#include "core/format.h"
#include "core/scoped_value.h"
#include "graph/gradient.h"
#include "graph/ops.h"
#include "tensor/bodies.h"
#include "tensor/eager.h"
#include "tensor/lowering.h"
#include "tensor/trace.h"

namespace kerata {
namespace {

// `mark` gives the tensors to differentiate with respect to, before `f` is traced.
ValueAndGrad differentiate(const std::function<Tensors()>& mark, const std::function<Tensor(const Tensors&)>& f) {
  const Tensors results = tensor::evaluate([&] {
    // Each replica has all of this gradient.
    const ScopedValue whole_gradients(tensor::Trace::current()->is_replicated, false);
    const Tensors watched = mark();
    const Tensor y = tensor::from_node(tensor::node(f(watched)));
    Tensors found = tensor::gradients_of(y, watched);
    found.insert(found.begin(), y);
    return found;
  });
  return {results.front(), Tensors(results.begin() + 1, results.end())};
}

Tensors watch_all(const Variables& variables) {
  for (const Variable& variable : variables) tensor::watch(variable);
  return {variables.begin(), variables.end()};  // Read afterwards, in case a variable is listed twice.
}

}  // namespace

Tensor tensor::watch(const Tensor& x) { return from_node(graph::alias(node(x))).with_mask(x.mask()); }

Tensor tensor::watch(const Variable& variable) {
  graph::Value& value = Trace::current()->current_value(variable);
  value = graph::alias(value);
  return from_node(value);
}

void tensor::expect_dependence(const Tensor& y, const Tensors& watched) {
  if (watched.empty()) {
    reject(
        "value_and_grad was given no variables. A model with no Input makes its weights when it is first called: "
        "start it with an Input, or list its weights inside the function() that calls it");
  }
  const graph::Values read = graph::topological_order({node(y)}), variables = nodes_of(watched);
  if (std::ranges::find_first_of(read, variables) != read.end()) return;
  reject(
      "value_and_grad: the function reads none of the variables, so all their gradients would be 0. A value that was "
      "computed earlier is a constant: compute it inside the function");
}

Tensors tensor::gradients_of(const Tensor& y, const Tensors& watched) {
  if (!is_float(y.dtype()) || y.rank() != 0) {
    reject("a gradient is taken of a float32 scalar, or a narrower float, but the function gave {}", y.data().type);
  }
  graph::Values gradients = graph::backpropagate({node(y)}, {graph::splat(1, {})}, nodes_of(watched));
  for (std::size_t i = 0; i < watched.size(); ++i) gradients[i] = graph::convert(gradients[i], watched[i].dtype());
  return tensors_of(gradients);
}

ValueAndGrad value_and_grad(const std::function<Tensor(const Tensors&)>& f, const Tensors& arguments) {
  const auto mark = [&] {
    Tensors watched = arguments;
    for (Tensor& argument : watched) argument = tensor::watch(argument);
    return watched;
  };
  return differentiate(mark, f);
}

ValueAndGrad value_and_grad(const std::function<Tensor()>& f, const Variables& variables) {
  const bool is_in_function = tensor::Trace::current() != nullptr;
  const std::uint64_t built = tensor::layers_built();
  const auto checked = [&](const Tensors& watched) {
    Tensor y = f();
    const bool is_traced_again = is_in_function && tensor::layers_built() != built;
    if (!is_traced_again) tensor::expect_dependence(y, watched);
    return y;
  };
  return differentiate([&] { return watch_all(variables); }, checked);
}

ValueAndGrad tensor::value_and_grad_unchecked(const std::function<Tensor()>& f, const Variables& variables) {
  return differentiate([&] { return watch_all(variables); }, [&](const Tensors&) { return f(); });
}

}  // namespace kerata
