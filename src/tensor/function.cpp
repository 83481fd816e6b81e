#include "kerata/function.h"

#include <list>
#include <mutex>

#include "core/format.h"
#include "graph/gradient.h"
#include "graph/ops.h"
#include "tensor/program.h"
#include "tensor/ranks.h"

namespace kerata {

struct FlatFunction::Cache {
  struct Compiled {
    Placement placement;
    std::vector<graph::Type> types;
    tensor::Program program;
  };

  tensor::Program& program_for(const Placement& placement, const std::vector<graph::Type>& types) {
    for (Compiled& known : compiled) {
      if (known.placement == placement && known.types == types) return known.program;
    }
    tensor::TracedFunction traced = tensor::trace(body, types, placement.replicas());
    tensor::Ranks(placement).synchronize(traced.assigned);
    tensor::Ranks(placement).synchronize(traced.read);
    tensor::Program program(std::move(traced), placement, {.precision = precision});
    compiled.push_back({placement, types, std::move(program)});
    return compiled.back().program;
  }

  Body body;
  Precision precision = Precision::F32;
  std::mutex mutex;
  std::list<Compiled> compiled;
};

FlatFunction::FlatFunction(Body body, Precision precision) : cache_(std::make_shared<Cache>()) {
  cache_->body = std::move(body);
  cache_->precision = precision;
}

Tensors FlatFunction::operator()(const Tensors& arguments) const {
  if (tensor::Trace::current() != nullptr) return cache_->body(arguments);
  return run(tensor::placement_for(arguments), {arguments}).front();
}

std::vector<Tensors> FlatFunction::run(const Placement& placement, const std::vector<Tensors>& arguments) const {
  if (tensor::Trace::current() != nullptr) reject("a function cannot be run on replicas from inside another");
  if (std::ssize(arguments) != placement.local_replicas()) {
    reject("there are {} replicas, but arguments for {}", placement.local_replicas(), arguments.size());
  }
  const std::vector<graph::Type> types = tensor::types_of(arguments.front());
  for (std::size_t replica = 1; replica < arguments.size(); ++replica) {
    if (tensor::types_of(arguments[replica]) != types) {
      reject("replica {} has arguments of other shapes or types than replica 0; pad them to one size", replica);
    }
  }
  const std::scoped_lock lock(cache_->mutex);
  return cache_->program_for(placement, types).run(arguments);
}

namespace {

// `mark` gives the nodes to differentiate with respect to, before `f` is traced.
ValueAndGrad differentiate(const std::function<graph::Values(tensor::Trace&)>& mark,
                           const std::function<Tensor(const graph::Values&)>& f) {
  const Tensors results = tensor::evaluate([&] {
    tensor::Trace& trace = *tensor::Trace::current();
    const graph::Values inputs = mark(trace);
    const graph::Value y = trace.node(f(inputs));
    if (y->type != graph::Type{}) reject("a gradient is taken of a float32 scalar, but the function gave {}", y->type);
    Tensors found{tensor::from_node(y)};
    for (const graph::Value& gradient : graph::backpropagate({y}, {graph::splat(1, y->type)}, inputs)) {
      found.push_back(tensor::from_node(gradient));
    }
    return found;
  });
  return {results.front(), Tensors(results.begin() + 1, results.end())};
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
  const auto mark = [&](tensor::Trace& trace) {
    for (const Variable& variable : variables) {
      graph::Value& value = trace.current_value(variable);
      value = graph::alias(value);
    }
    graph::Values inputs;  // Read afterwards, in case a variable is listed twice.
    for (const Variable& variable : variables) inputs.push_back(trace.current_value(variable));
    return inputs;
  };
  return differentiate(mark, [&](const graph::Values&) { return f(); });
}

}  // namespace kerata
