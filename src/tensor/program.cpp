#include "tensor/program.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "graph/identity.h"
#include "graph/transform.h"
#include "kerata/interrupt.h"
#include "tensor/executable_cache.h"
#include "tensor/fitting.h"
#include "tensor/parts.h"

namespace kerata::tensor {
namespace {

constexpr std::size_t kMostRunsInFlight = 256;

}  // namespace

Program::Program(TracedFunction traced, Placement placement, const ProgramOptions& options)
    : traced_(std::move(traced)), placement_(std::move(placement)) {
  if (!options.reuse_executable) traced_.graph = graph::simplify(traced_.graph);
  assigns_beside_while_ = !traced_.assigned.empty() && may_never_end(traced_.graph);
  const backends::CompileOptions target{.devices = placement_.devices(),
                                        .state = static_cast<int>(traced_.assigned.size()),
                                        .repeatable = options.repeatable,
                                        .precision = options.precision,
                                        .frozen = options.frozen,
                                        .collectives = placement_.collectives()};
  if (options.reuse_executable) {
    executable_ =
        cached_executable(graph::signature(traced_.graph), placement_, target.state, [&] { return traced_.graph; });
    is_part_.resize(traced_.assigned.size() + traced_.read.size());
  } else {
    graph::ShardedGraph own = sharded(traced_, placement_.sharding(), placement_.replicas());
    with_advice(traced_, placement_.sharding(), placement_.replicas(),
                [&] { executable_ = placement_.backend().compile(own.graph, target); });
    is_part_ = std::move(own.is_part);
  }
  for (Tensor& captured : traced_.captured) captured = place(captured, placement_);
}

std::vector<backends::Buffers> Program::take_buffers(const std::vector<Tensors>& arguments) {
  std::vector<backends::Buffers> buffers(placement_.local_replicas());
  const auto give_to_all = [&](const Tensor& x) {
    backends::Buffers copies = x.data().is_sharded ? x.data().buffers : buffers_on(x, placement_);
    for (std::size_t replica = 0; replica < copies.size(); ++replica) {
      buffers[replica].push_back(std::move(copies[replica]));
    }
  };
  auto is_part = is_part_.begin();
  for (const Variables* variables : {&traced_.assigned, &traced_.read}) {
    for (const Variable& variable : *variables) {
      Variable::State& state = variable.state();
      state.value = *is_part++ ? in_parts(state.stored(), placement_) : place(state.stored(), placement_);
      give_to_all(state.value);
    }
  }
  for (const Tensor& captured : traced_.captured) give_to_all(captured);
  for (int replica = 0; replica < placement_.local_replicas(); ++replica) {
    for (const Tensor& argument : arguments.at(replica)) {
      buffers[replica].push_back(buffer_on(argument, placement_.backend(), placement_.devices()[replica]));
    }
  }
  if (assigns_beside_while_ && InterruptScope::is_open()) return buffers;  // The run may be left halfway.
  // Last, so that a failure above loses nothing. A buffer with no other handle is updated in place.
  for (const Variable& variable : traced_.assigned) variable.state().value = {};
  return buffers;
}

std::vector<Tensors> Program::run(const std::vector<Tensors>& arguments, std::int64_t repeats) {
  backends::Launch launch = executable_->run(take_buffers(arguments), repeats);
  std::vector<Tensors> outputs(placement_.local_replicas());
  for (std::size_t i = 0; i < traced_.graph.results.size(); ++i) {
    const graph::Type& type = traced_.graph.results[i]->type;
    backends::Buffers copies;
    for (backends::Buffers& results : launch.results) copies.push_back(std::move(results[i]));
    if (i < traced_.assigned.size()) {
      traced_.assigned[i].state().value =
          (is_part_[i] ? from_parts : from_buffers)(type, placement_, std::move(copies));
      continue;
    }
    for (int replica = 0; replica < placement_.local_replicas(); ++replica) {
      outputs[replica].push_back(from_buffers(type, placement_.replica(replica), {copies[replica]}));
    }
  }
  in_flight_.push_back({std::move(launch.done), repeats});
  repeats_in_flight_ += repeats;
  while (in_flight_.size() > kMostRunsInFlight ||
         repeats_in_flight_ - in_flight_.front().repeats >= executable_->repeats_ahead()) {
    wait_for_oldest();
  }
  if (!traced_.index_rules.empty()) check_index_report();
  return outputs;
}

void Program::check_index_report() {
  Variable::State& state = traced_.assigned.back().state();
  const Array report = state.stored().to_array();
  if (std::ranges::all_of(report.values(), [](float element) { return element == 0; })) return;
  state.value = Array::zeros(report.shape());
  throw_if_reported(report.values(), traced_.index_rules);
}

void Program::wait() {
  while (!in_flight_.empty()) wait_for_oldest();
}

void Program::wait_for_oldest() {
  Run oldest = std::move(in_flight_.front());
  in_flight_.pop_front();
  repeats_in_flight_ -= oldest.repeats;
  oldest.done.get();
}

Placement placement_for(const Tensors& arguments) {
  if (const auto scope = Placement::current()) return scope->replica(0);
  for (const Tensor& argument : arguments) {
    if (argument.data().placement) return argument.data().placement->replica(0);
  }
  return {};
}

}  // namespace kerata::tensor
