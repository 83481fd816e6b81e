#include "backends/cpu/steps/body_step.h"
#include "backends/cpu/steps/steps.h"
#include "kerata/interrupt.h"

namespace kerata::backends::cpu {
namespace {

// An array of which each iteration reads or writes one slice.
struct SlicedArray {
  std::byte* slice(const Frame& frame, std::int64_t at) const { return frame.at(place) + at * slice_bytes; }

  Place place;
  std::int64_t slice_bytes = 0;
};

// Each worker is to fetch its own rows of these arrays' slices.
void announce_slices(const Frame& frame, const Workers& workers, const std::vector<SlicedArray>& arrays,
                     std::int64_t at) {
  const int count = workers.pool->size();
  for (int worker = 0; worker < count; ++worker) {
    Upcoming* upcoming = std::construct_at(workers.upcoming_in(workers.scratch + worker * workers.scratch_bytes));
    for (const SlicedArray& array : arrays) {
      const std::int64_t share = array.slice_bytes / count;
      upcoming->add_bytes(array.slice(frame, at) + share * worker, share);
    }
  }
}

// The body reads its slices, and writes its outputs, where they lie.
void lower_scan(Lowering& lowering, const Group& group) {
  const graph::Value& node = group.anchor;
  const auto spec = node->get<graph::ScanSpec>();
  const graph::Graph& graph = *node->bodies[0];
  const std::size_t carries = spec.carries, first_fixed = spec.carries + spec.inputs;
  StepBuilder step(lowering, "scan");
  const BodyStep loop(step, node, carries, first_fixed);
  step.count_flops(loop.bodies[0]->flops() * static_cast<double>(spec.length));

  std::vector<SlicedArray> inputs, outputs;
  for (std::size_t i = carries; i < first_fixed; ++i) {
    inputs.push_back({loop.operands[i], graph.parameters[i]->type.bytes()});
  }
  for (std::size_t i = carries; i < graph.results.size(); ++i) {
    outputs.push_back({loop.results[i], graph.results[i]->type.bytes()});
  }
  std::vector<SlicedArray> uncached = inputs;
  uncached.insert(uncached.end(), outputs.begin(), outputs.end());
  std::erase_if(uncached, [&](const SlicedArray& array) { return array.slice_bytes * spec.length <= kCachedBytes; });
  const std::int64_t upcoming = step.reserve_scratch(sizeof(Upcoming));

  step.finish([=](const Frame& frame) {
    loop.start_carries(frame);
    Program& body = loop.with_arguments(frame, 0);
    Workers workers = frame.workers;
    if (!uncached.empty()) workers.upcoming = upcoming;
    for (std::int64_t iteration = 0; iteration < spec.length; ++iteration) {
      const std::int64_t at = spec.reverse ? spec.length - 1 - iteration : iteration;
      for (std::size_t i = 0; i < inputs.size(); ++i) body.bind_parameter(carries + i, inputs[i].slice(frame, at));
      for (std::size_t i = 0; i < outputs.size(); ++i) body.bind_result(carries + i, outputs[i].slice(frame, at));
      if (!uncached.empty()) {
        const std::int64_t next = std::clamp<std::int64_t>(spec.reverse ? at - 1 : at + 1, 0, spec.length - 1);
        announce_slices(frame, workers, uncached, next);
      }
      body.run(workers, iteration == 0);
    }
  });
}

void lower_while(Lowering& lowering, const Group& group) {
  const graph::Value& node = group.anchor;
  const std::size_t carries = node->bodies[1]->results.size();
  StepBuilder step(lowering, "while");
  const BodyStep loop(step, node, carries, carries);
  const Place goes_on = step.write_bytes(1);
  step.count_flops(loop.bodies[0]->flops() + loop.bodies[1]->flops());  // Of one iteration: their number is unknown.
  step.finish([=](const Frame& frame) {
    loop.start_carries(frame);
    Program &condition = loop.with_arguments(frame, 0), &body = loop.with_arguments(frame, 1);
    condition.bind_result(0, frame.at(goes_on));
    for (bool is_first = true;; is_first = false) {
      InterruptScope::check();
      condition.run(frame.workers, is_first);
      if (*frame.at(goes_on) == std::byte{0}) return;
      body.run(frame.workers, is_first);
    }
  });
}

}  // namespace

extern const Kernel kScanKernel{.lower = lower_scan};
extern const Kernel kWhileKernel{.lower = lower_while};

}  // namespace kerata::backends::cpu
