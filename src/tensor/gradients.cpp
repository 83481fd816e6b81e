#include "tensor/gradients.h"

#include <algorithm>

#include "core/format.h"
#include "core/scoped_value.h"
#include "graph/gradient.h"
#include "graph/ops.h"
#include "tensor/eager.h"
#include "tensor/trace.h"

namespace kerata {
namespace {

// `mark` gives the nodes to differentiate with respect to, before `f` is traced.
ValueAndGrad differentiate(const std::function<graph::Values(tensor::Trace&)>& mark,
                           const std::function<Tensor(const graph::Values&)>& f) {
  const Tensors results = tensor::evaluate([&] {
    tensor::Trace& trace = *tensor::Trace::current();
    const ScopedValue whole_gradients(trace.is_replicated, false);  // Each replica has all of this one.
    const graph::Values inputs = mark(trace);
    const graph::Value y = trace.node(f(inputs));
    if (!is_float(y->dtype()) || y->shape().rank() != 0) {
      reject("a gradient is taken of a float32 scalar, or a narrower float, but the function gave {}", y->type);
    }
    Tensors found{tensor::from_node(y)};
    const graph::Values gradients = graph::backpropagate({y}, {graph::splat(1, {})}, inputs);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      found.push_back(tensor::from_node(graph::convert(gradients[i], inputs[i]->dtype())));
    }
    return found;
  });
  return {results.front(), Tensors(results.begin() + 1, results.end())};
}

graph::Values mark_variables(tensor::Trace& trace, const Variables& variables) {
  for (const Variable& variable : variables) {
    graph::Value& value = trace.current_value(variable);
    value = graph::alias(value);
  }
  graph::Values inputs;  // Read afterwards, in case a variable is listed twice.
  for (const Variable& variable : variables) inputs.push_back(trace.current_value(variable));
  return inputs;
}

// Gradients that are all zero for this reason would train nothing, in silence.
void expect_dependence(const graph::Value& y, const graph::Values& variables) {
  if (variables.empty()) {
    reject(
        "value_and_grad was given no variables. A model with no Input makes its weights when it is first called: "
        "start it with an Input, or list its weights inside the function() that calls it");
  }
  const graph::Values read = graph::topological_order({y});
  if (std::ranges::find_first_of(read, variables) != read.end()) return;
  reject(
      "value_and_grad: the function reads none of the variables, so all their gradients would be 0. A value that was "
      "computed earlier is a constant: compute it inside the function");
}

}  // namespace

ValueAndGrad value_and_grad(const std::function<Tensor(const Tensors&)>& f, const Tensors& arguments) {
  const auto mark = [&](tensor::Trace& trace) {
    graph::Values inputs;
    for (const Tensor& argument : arguments) inputs.push_back(graph::alias(trace.node(argument)));
    return inputs;
  };
  return differentiate(mark, [&](const graph::Values& inputs) {
    Tensors marked;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      marked.push_back(tensor::from_node(inputs[i]).with_mask(arguments[i].mask()));
    }
    return f(marked);
  });
}

ValueAndGrad value_and_grad(const std::function<Tensor()>& f, const Variables& variables) {
  const bool is_in_function = tensor::Trace::current() != nullptr;
  const std::uint64_t built = tensor::layers_built();
  const auto mark = [&](tensor::Trace& trace) { return mark_variables(trace, variables); };
  return differentiate(mark, [&](const graph::Values& inputs) {
    const Tensor y = f();
    const bool is_traced_again = is_in_function && tensor::layers_built() != built;
    if (!is_traced_again) expect_dependence(tensor::Trace::current()->node(y), inputs);
    return y;
  });
}

ValueAndGrad tensor::value_and_grad_unchecked(const std::function<Tensor()>& f, const Variables& variables) {
  const auto mark = [&](tensor::Trace& trace) { return mark_variables(trace, variables); };
  return differentiate(mark, [&](const graph::Values&) { return f(); });
}

}  // namespace kerata
