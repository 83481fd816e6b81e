#include "tensor/fitting.h"
#include "backends/does_not_fit.h"
#include "core/format.h"

namespace kerata::tensor {
namespace {

double bytes_of_first(const graph::Values& values, std::size_t count) {
  double bytes = 0;
  for (std::size_t i = 0; i < count; ++i) bytes += static_cast<double>(values[i]->type.bytes());
  return bytes;
}

std::string about(double bytes) { return "about " + format_bytes(static_cast<std::uint64_t>(bytes)); }

// Estimates: the compiler's total, less what each remedy saves of the variables or of the rest.
std::string advice(const TracedFunction& traced, Sharding sharding, int replicas, double needed, double available) {
  const std::size_t variables = traced.assigned.size() + traced.read.size();
  const auto held_with = [&](Sharding way, int count) {
    return bytes_of_first(sharded(traced, way, count).graph.parameters, variables);
  };
  const double held = held_with(sharding, replicas);
  // Over two replicas, sharding the weights as well saves half of them.
  const double weights = 2 * (held_with(Sharding::Optimizer, 2) - held_with(Sharding::Weights, 2));
  const double gradients = traced.assigned.empty() ? 0 : weights / (sharding == Sharding::None ? 1 : replicas);
  const double activations = std::max(needed - held - gradients, 0.0);

  std::vector<std::string> remedies;
  for (const auto& [way, name] : {std::pair{Sharding::Optimizer, "optimizer"}, {Sharding::Weights, "weights"}}) {
    const double left = needed - held + held_with(way, replicas);
    if (way <= sharding || left > available) continue;
    remedies.push_back(fmt::format("sharding (--shard {}) leaves {}", name, about(left)));
    break;
  }
  for (int steps = 2; steps <= 1024 && !traced.assigned.empty(); steps *= 2) {
    const double left = needed - activations + activations / steps + gradients;
    if (left > available) continue;
    remedies.push_back(fmt::format(
        "accumulation (1/{0} of the batch, with gradient_accumulation_steps = {0}) leaves {1}", steps, about(left)));
    break;
  }
  // The input of each block that is computed again stays, and so do the activations of one block.
  if (!traced.assigned.empty() && needed - available < activations * 2 / 3) {
    remedies.push_back(fmt::format("remat has to free {}", about(needed - available)));
  }
  const std::string parts = fmt::format("Variables take {}, and activations {}", about(held), about(activations));
  if (remedies.empty())
    return parts + ". Use a smaller batch or model, or larger devices, or more of them with --shard weights";
  return fmt::format("{}. To make it fit: {}", parts, join(remedies, "; or "));
}

}  // namespace

graph::ShardedGraph sharded(const TracedFunction& traced, Sharding sharding, int replicas) {
  const std::size_t assigned = traced.assigned.size(), variables = assigned + traced.read.size();
  return graph::shard(traced.graph, {assigned, variables, variables + traced.captured.size()}, sharding, replicas);
}

void with_advice(const TracedFunction& traced, Sharding sharding, int replicas, const std::function<void()>& compile) {
  try {
    compile();
  } catch (const backends::DoesNotFit& error) {
    reject("{}. {}", error.what(),
           advice(traced, sharding, replicas, static_cast<double>(error.needed), static_cast<double>(error.available)));
  }
}

}  // namespace kerata::tensor
