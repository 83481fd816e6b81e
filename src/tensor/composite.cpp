#include "tensor/composite.h"

#include <limits>
#include <unordered_map>

#include "core/format.h"
#include "graph/closure.h"
#include "graph/gradient.h"
#include "graph/identity.h"
#include "graph/ops.h"
#include "graph/row_mixing.h"
#include "kerata/function.h"
#include "kerata/ops.h"
#include "tensor/bodies.h"
#include "tensor/eager.h"
#include "tensor/trace.h"

namespace kerata {
namespace tensor {
namespace {

// A gradient is traced before anyone asks for it, so its checks of indices have no way out. They show as NaN.
graph::Values with_faults_as_nan(OpenBody gradient, std::size_t earlier_faults) {
  for (const Effect& effect : gradient.effects) {
    if (effect.variable.defined()) reject("a custom gradient cannot assign the variable {}", effect.variable.name());
    for (graph::Value& g : gradient.results) {
      const Tensor is_good = from_node(effect.after) == kNoFault;
      g = Trace::current()->node(where(is_good, from_node(g), std::numeric_limits<float>::quiet_NaN()));
    }
  }
  Trace::current()->index_checks.faults.resize(earlier_faults);
  Trace::current()->index_checks.rules.resize(earlier_faults);
  return gradient.results;
}

// It takes the operands, then all results, those of effects too, and then a gradient for each of those.
graph::Graph trace_gradient(const OwnGradient& gradient, const Tensors& operands, const graph::Values& all_results,
                            std::size_t own_results, graph::Serial since) {
  Tensors results = parameters_like(tensors_of(all_results)), given;
  for (const graph::Value& result : all_results) given.push_back(from_node(graph::parameter(gradient_type(result))));
  const graph::Values parameters = joined(joined(nodes_of(operands), nodes_of(results)), nodes_of(given));
  results.resize(own_results);
  given.resize(own_results);

  const auto in_float32 = [&] {
    for (std::size_t i = 0; i < given.size(); ++i) {
      if (is_float(results[i].dtype())) given[i] = cast(given[i], results[i].dtype());
    }
    Tensors found = gradient(operands, results, given);
    if (found.size() != operands.size()) {
      reject("a custom gradient must give one tensor for each of {} arguments, but gave {}", operands.size(),
             found.size());
    }
    for (std::size_t i = 0; i < found.size(); ++i) {
      const Shape& shape = operands[i].shape();
      if (found[i].defined() && found[i].shape() != shape) {
        reject("the custom gradient of argument {} must have its shape {}, but has {}", i, shape, found[i].shape());
      }
      found[i] = found[i].defined() ? cast(found[i], DType::Float32) : zeros(shape);
    }
    return found;
  };
  const std::size_t earlier_faults = Trace::current()->index_checks.faults.size();
  return {parameters, with_faults_as_nan(trace_body(in_float32, Repeats::Once, since), earlier_faults)};
}

// Where all replicas compute the same values, each holds only a term of their gradient. A rule that is not linear must
// see the sum, and then be counted once.
Tensors of_whole_gradients(const FlatFunction::Body& rule, Tensors upstream) {
  for (Tensor& g : upstream) g = cast(from_node(graph::all_reduce(nodes_of({cast(g, DType::Float32)})[0])), g.dtype());
  Tensors gradients = rule(upstream);
  for (Tensor& g : gradients) g = g.defined() ? where(from_node(graph::replica_id()) == 0, g, 0) : g;
  return gradients;
}

// A deep model repeats a few composites. With one body for each, those take no memory and are simplified once.
graph::Body shared_with_equals(const graph::Body& body) {
  constexpr std::size_t kMostKnown = 256, kLongestSignature = 16384;
  thread_local std::unordered_map<std::string, std::weak_ptr<const graph::Graph>> known;
  std::string key = body ? signature(*body) : "";
  if (key.empty() || key.size() > kLongestSignature) return body;
  if (known.size() >= kMostKnown) known.clear();
  std::weak_ptr<const graph::Graph>& earlier = known[std::move(key)];
  if (graph::Body alive = earlier.lock()) return alive;
  earlier = body;
  return body;
}

// What was captured belongs with the operands, before the results.
graph::Body with_captured_as_operands(const graph::Graph& gradient, std::size_t operands, std::size_t captured) {
  graph::Graph moved = gradient;
  graph::Values& parameters = moved.parameters;
  std::rotate(parameters.begin() + static_cast<std::ptrdiff_t>(operands),
              parameters.end() - static_cast<std::ptrdiff_t>(captured), parameters.end());
  return std::make_shared<graph::Graph>(std::move(moved));
}

}  // namespace

Tensors composite(graph::CompositeSpec spec, const Tensors& operands, const PlainForm& plain,
                  const OwnGradient& gradient) {
  return evaluate([&] {
    const graph::Values outer = nodes_of(operands);
    // A survey would only inline it again.
    if (Trace::current()->surveyed_rows.defined() && spec.name != graph::kCustomGradient) {
      return tensors_of(nodes_of(plain(tensors_of(outer))));
    }
    const graph::Serial since = graph::next_serial();
    const Tensors inner = parameters_like(operands);
    const OpenBody forward = trace_body([&] { return plain(inner); }, Repeats::Once, since);
    std::vector<graph::Graph> open{
        {nodes_of(inner), joined(forward.results, values_of(forward.effects, &Effect::after))}};
    if (gradient) open.push_back(trace_gradient(gradient, inner, open[0].results, forward.results.size(), since));

    const auto [bodies, captured] = graph::close(open, since, graph::Hoist::Nothing);
    const graph::Body backward =
        gradient ? with_captured_as_operands(*bodies[1], outer.size(), captured.size()) : nullptr;
    graph::Values results = graph::composite(joined(outer, captured), std::move(spec), shared_with_equals(bodies[0]),
                                             shared_with_equals(backward));
    settle(forward.effects, results, forward.results.size());
    return tensors_of(results);
  });
}

}  // namespace tensor

FlatFunction::Body custom_gradient(std::function<WithGradient(const Tensors&)> f) {
  return [f = std::move(f)](const Tensors& arguments) {
    WithGradient traced;
    const auto plain = [&](const Tensors& inner) {
      traced = f(inner);
      if (!traced.gradient) reject("the function given to custom_gradient returned no gradient");
      return traced.values;
    };
    const auto gradient = [&](const Tensors&, const Tensors&, const Tensors& upstream) {
      return tensor::Trace::current()->is_replicated ? tensor::of_whole_gradients(traced.gradient, upstream)
                                                     : traced.gradient(upstream);
    };
    return tensor::composite({graph::kCustomGradient}, arguments, plain, gradient);
  };
}

FlatFunction::Body remat(FlatFunction::Body f) {
  return [f = std::move(f)](const Tensors& arguments) {
    if (tensor::Trace::current() == nullptr) return f(arguments);
    Tensors results;
    const auto with_notes = [&] {
      Tensors all;
      for (const Tensor& result : results = f(arguments)) {
        for (const Tensor& part : {result, result.mask(), result.logits()}) {
          if (part.defined()) all.push_back(part);
        }
      }
      return all;
    };
    const graph::Serial since = graph::next_serial();
    const tensor::OpenBody open = tensor::trace_body(with_notes, tensor::Repeats::Once, since);
    const graph::Graph body{{}, joined(open.results, values_of(open.effects, &tensor::Effect::after))};
    const auto [bodies, captured] = graph::close({body}, since, graph::Hoist::Nothing);
    graph::Values nodes = graph::call(captured, bodies[0]);
    settle(open.effects, nodes, open.results.size());

    auto node = nodes.begin();
    const auto outside = [&](const Tensor& part) { return part.defined() ? tensor::from_node(*node++) : part; };
    for (Tensor& result : results) {
      const Tensor value = outside(result), mask = outside(result.mask()), logits = outside(result.logits());
      result = value.with_mask(mask).with_logits(logits, result.link());
    }
    return results;
  };
}

std::function<Tensor(const Tensor&)> remat(std::function<Tensor(const Tensor&)> f) {
  const auto flat = remat(FlatFunction::Body([f = std::move(f)](const Tensors& x) { return Tensors{f(x[0])}; }));
  return [flat](const Tensor& x) { return flat({x})[0]; };
}

}  // namespace kerata
