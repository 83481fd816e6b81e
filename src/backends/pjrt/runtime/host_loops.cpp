#include "backends/pjrt/runtime/host_loops.h"

#include <algorithm>
#include <map>

#include "backends/pjrt/loop_forms.h"
#include "backends/pjrt/runtime/loaded_executable.h"
#include "backends/pjrt/stages.h"
#include "core/format.h"
#include "core/stopwatch.h"
#include "graph/state.h"
#include "graph/transform.h"
#include "kerata/interrupt.h"

namespace kerata::backends::pjrt {
namespace {

// For each value, its buffer on each replica.
using Arguments = std::vector<Buffers>;
// Every replica runs every program. One that has left the loop, or taken another branch, is not waited for, and what
// it computes is dropped.
using Active = std::vector<bool>;

struct Routine {
  // Adds the costs of a part that runs while `held` other bytes are in use.
  void include(const Routine& part, std::int64_t held = 0) {
    costs.flops += part.costs.flops;
    costs.bytes_accessed += part.costs.bytes_accessed;
    costs.peak_memory_bytes =
        std::max(costs.peak_memory_bytes, part.costs.peak_memory_bytes + std::max<std::int64_t>(held, 0));
    costs.from_cache = costs.from_cache && part.costs.from_cache;
  }

  std::function<Arguments(Arguments, const Active&)> run{};
  Statistics costs{.from_cache = true};
};

std::vector<Buffers> exchange_axes(std::vector<Buffers> table, std::size_t width) {
  std::vector<Buffers> exchanged(width);
  for (Buffers& row : table) {
    for (std::size_t i = 0; i < width; ++i) exchanged[i].push_back(std::move(row[i]));
  }
  return exchanged;
}

bool is_any(const Active& active) { return std::ranges::find(active, true) != active.end(); }

void take_replica(std::size_t replica, const Arguments& from, Arguments& to) {
  for (std::size_t i = 0; i < to.size(); ++i) to[i][replica] = from[i][replica];
}

// Replaces the first `state` arguments by the first results, and gives the other results. The routine gets the only
// handles to the state, so that it can update it in place.
Arguments advance_state(const Routine& routine, Arguments& arguments, std::ptrdiff_t state, const Active& active) {
  InterruptScope::check();
  Arguments given = arguments;
  std::fill_n(arguments.begin(), state, Buffers{});
  Arguments results = routine.run(std::move(given), active);
  std::move(results.begin(), results.begin() + state, arguments.begin());
  results.erase(results.begin(), results.begin() + state);
  return results;
}

Arguments repeat_routine(const Routine& routine, Arguments arguments, std::ptrdiff_t state, std::int64_t repeats,
                         const Active& active) {
  for (; repeats > 1; --repeats) advance_state(routine, arguments, state, active);
  return routine.run(std::move(arguments), active);
}

// How many iterations a slice may run. Waiting for one takes about 0.1 ms, and another client may have to wait for it.
class SlicePace {
 public:
  const Buffers& limit_on(Backend& backend, const std::vector<int>& devices) {
    Buffers& buffers = uploaded_[limit_];
    while (buffers.size() < devices.size()) {
      buffers.push_back(backend.upload(Array::scalar(limit_, DType::Int32), devices[buffers.size()]));
    }
    return buffers;
  }
  int limit() const { return limit_; }

  void note_full_slice(double seconds) {
    constexpr int kMostIterations = 4096;  // However quick these were, later ones may take a slower branch.
    constexpr double kSecondsASlice = 0.05;
    if (seconds < kSecondsASlice / 2) limit_ = std::min(limit_ * 2, kMostIterations);
    if (seconds > kSecondsASlice * 2) limit_ = std::max(limit_ / 2, 1);
  }

 private:
  int limit_ = 1;
  std::map<int, Buffers> uploaded_;
};

class HostLoops final : public Executable {
 public:
  HostLoops(Backend& backend, CompileWhole compile_whole, const graph::Graph& graph, CompileOptions options)
      : backend_(backend),
        compile_whole_(std::move(compile_whole)),
        options_(std::move(options)),
        parameters_(graph.parameters.size()),
        main_(of_graph(graph, options_.state)) {
    main_.costs.replicas = static_cast<int>(replicas());
  }

  Launch run(std::vector<Buffers> arguments, std::int64_t repeats) override {
    expect_runnable(arguments, repeats, parameters_, options_);
    Arguments results = repeat_routine(main_, exchange_axes(std::move(arguments), parameters_), options_.state, repeats,
                                       Active(replicas(), true));
    std::promise<void> done;
    done.set_value();
    return {exchange_axes(std::move(results), replicas()), done.get_future()};
  }

  const Statistics& statistics() const override { return main_.costs; }

 private:
  std::size_t replicas() const { return options_.devices.size(); }
  int read(const Buffer& scalar) const { return static_cast<int>(backend_.download(scalar).get().item()); }

  bool sums_over_replicas(const graph::Graph& graph) const { return replicas() > 1 && communicates(graph); }

  Routine of_whole(const graph::Graph& graph, int state) const {
    InterruptScope::check();
    const std::shared_ptr<Executable> executable =
        compile_whole_(graph, {.devices = options_.devices, .state = state, .precision = options_.precision});
    const auto run = [executable, results = graph.results.size(), sums = sums_over_replicas(graph)](
                         Arguments arguments, const Active& active) {
      if (sums && std::ranges::count(active, false) > 0) {
        reject(
            "a loop or a branch that sums over the replicas must be taken by all of them, but their conditions differ");
      }
      Launch launch = executable->run(exchange_axes(std::move(arguments), active.size()), 1);
      launch.done.get();
      return exchange_axes(std::move(launch.results), results);
    };
    return {run, executable->statistics()};
  }

  Routine of_graph(const graph::Graph& graph, int state = 0) const {
    Stages stages = cut_at_while_loops(graph, state);
    const auto bytes_of = [&](const Slots& slots) {
      std::int64_t bytes = 0;
      for (const std::size_t slot : slots) bytes += stages.slots[slot].bytes();
      return bytes;
    };
    std::int64_t held = 0;
    for (const graph::Value& parameter : graph.parameters) held += parameter->type.bytes();
    Routine whole;
    std::vector<Routine> parts;
    parts.reserve(stages.in_order.size());
    for (Stage& stage : stages.in_order) {
      parts.push_back(stage.node ? of_node(*stage.node) : of_whole(stage.piece, stage.state));
      whole.include(parts.back(), held - bytes_of(stage.reads));
      held += bytes_of(stage.writes) - bytes_of(stage.last_reads);
    }
    whole.run = [stages = std::move(stages), parts = std::move(parts)](Arguments slots, const Active& active) {
      const auto look_up = [&](const Slots& wanted) {
        Arguments found(wanted.size());
        std::ranges::transform(wanted, found.begin(), [&](std::size_t slot) { return slots[slot]; });
        return found;
      };
      slots.resize(stages.slots.size());
      for (std::size_t i = 0; i < parts.size(); ++i) {
        const Stage& stage = stages.in_order[i];
        Arguments arguments = look_up(stage.reads);
        for (const std::size_t slot : stage.last_reads) slots[slot].clear();
        Arguments results = parts[i].run(std::move(arguments), active);
        for (std::size_t j = 0; j < results.size(); ++j) slots[stage.writes[j]] = std::move(results[j]);
      }
      return look_up(stages.results);
    };
    return whole;
  }

  Routine of_node(const graph::Node& node) const {
    if (node.op == graph::Op::Scan) return of_scan(node);
    if (node.op == graph::Op::Cond) return of_cond(node);
    if (node.op != graph::Op::While) return of_graph(*node.bodies[0]);
    // Within a slice, a replica would wait for ever in a sum for one that has left the loop.
    const auto needs_host = [&](const graph::Body& body) { return may_never_end(*body) || sums_over_replicas(*body); };
    return std::ranges::any_of(node.bodies, needs_host) ? of_stepped_while(node) : of_sliced_while(node);
  }

  Routine of_sliced_while(const graph::Node& node) const {
    const auto carries = static_cast<int>(node.bodies[1]->results.size());
    const Routine slice = of_whole(slice_of_while(node), carries);
    const auto run = [this, slice, carries, pace = SlicePace()](Arguments arguments, Active active) mutable {
      arguments.emplace_back();
      while (true) {
        const Stopwatch stopwatch;
        arguments.back() = pace.limit_on(backend_, options_.devices);
        const Buffers iterations = advance_state(slice, arguments, carries, active).front();
        for (std::size_t i = 0; i < active.size(); ++i) active[i] = active[i] && read(iterations[i]) == pace.limit();
        if (!is_any(active)) return Arguments(arguments.begin(), arguments.begin() + carries);
        pace.note_full_slice(stopwatch.seconds());
      }
    };
    return {run, slice.costs};
  }

  Routine of_stepped_while(const graph::Node& node) const {
    const auto carries = static_cast<int>(node.bodies[1]->results.size());
    Routine condition = of_graph(*node.bodies[0]), body = of_graph(*node.bodies[1], carries), loop;
    loop.include(condition);
    loop.include(body);
    loop.run = [this, carries, condition = std::move(condition), body = std::move(body)](Arguments arguments,
                                                                                         Active active) {
      Arguments results(arguments.begin(), arguments.begin() + carries);
      while (true) {
        const Buffers goes_on = condition.run(arguments, active).front();
        for (std::size_t i = 0; i < active.size(); ++i) {
          if (!active[i]) continue;
          active[i] = read(goes_on[i]) != 0;
          if (!active[i]) take_replica(i, arguments, results);
        }
        if (!is_any(active)) return results;
        advance_state(body, arguments, carries, active);
      }
    };
    return loop;
  }

  Routine of_scan(const graph::Node& node) const {
    const ScanSteps steps = steps_of_scan(node);
    const auto state = static_cast<int>(steps.step.results.size());
    Routine start = of_graph(steps.start), step = of_graph(steps.step, state), loop;
    loop.include(step);
    loop.run = [state, spec = node.get<graph::ScanSpec>(), start = std::move(start), step = std::move(step)](
                   Arguments operands, const Active& active) {
      const auto others = operands.begin() + spec.carries;
      Arguments arguments = start.run({std::move_iterator(operands.begin()), std::move_iterator(others)}, active);
      arguments.insert(arguments.end(), others, operands.end());
      Arguments results = repeat_routine(step, std::move(arguments), state, spec.length, active);
      results.erase(results.begin());
      return results;
    };
    return loop;
  }

  Routine of_cond(const graph::Node& node) const {
    Routine choice;
    std::vector<Routine> branches;
    branches.reserve(node.bodies.size());
    for (const graph::Body& body : node.bodies) choice.include(branches.emplace_back(of_graph(*body)));
    choice.run = [this, branches = std::move(branches)](const Arguments& operands, const Active& active) {
      std::map<int, Active> takers;
      for (std::size_t i = 0; i < active.size(); ++i) {
        if (!active[i]) continue;
        const int taken = std::clamp(read(operands[0][i]), 0, static_cast<int>(branches.size()) - 1);
        takers.try_emplace(taken, active.size(), false).first->second[i] = true;
      }
      Arguments results;
      for (const auto& [branch, replicas] : takers) {
        const Arguments found = branches[branch].run({operands.begin() + 1, operands.end()}, replicas);
        if (results.empty()) results = found;
        for (std::size_t i = 0; i < replicas.size(); ++i) {
          if (replicas[i]) take_replica(i, found, results);
        }
      }
      return results;
    };
    return choice;
  }

  Backend& backend_;
  CompileWhole compile_whole_;
  CompileOptions options_;
  std::size_t parameters_;
  Routine main_;
};

}  // namespace

std::unique_ptr<Executable> compile_with_host_loops(Backend& backend, const CompileWhole& compile_whole,
                                                    const graph::Graph& graph, const CompileOptions& options) {
  graph::check_state(graph, options.state);
  return std::make_unique<HostLoops>(backend, compile_whole, graph, options);
}

}  // namespace kerata::backends::pjrt
