#include <cstring>

#include "backends/cpu/compiler/program.h"
#include "backends/cpu/steps/steps.h"

namespace kerata::backends::cpu {
namespace {

struct Argument {
  Place place;
  std::int64_t bytes = 0;  // Of what one iteration sees.
};

// Each worker is to fetch its own rows of these arrays' slices.
void announce_slices(const Frame& frame, const Workers& workers, const std::vector<Argument>& arrays, std::int64_t at) {
  const int count = workers.pool->size();
  for (int worker = 0; worker < count; ++worker) {
    Upcoming* upcoming = std::construct_at(workers.upcoming_in(workers.scratch + worker * workers.scratch_bytes));
    for (const auto& [place, bytes] : arrays) {
      upcoming->add_bytes(frame.at(place) + at * bytes + bytes / count * worker, bytes / count);
    }
  }
}

// The body is a program whose state is the carries. It reads its slices, and writes its outputs, where they lie.
void lower_scan(Lowering& lowering, const Group& group) {
  const graph::Value& node = group.anchor;
  const auto& spec = node->get<graph::ScanSpec>();
  const std::size_t carries = spec.carries, first_invariant = spec.carries + spec.inputs;
  Settings settings = lowering.settings();
  settings.fixed.clear();
  for (std::size_t i = first_invariant; i < node->operands.size(); ++i) settings.fixed.push_back(static_cast<Slot>(i));
  const auto body = std::make_shared<Program>(*node->bodies[0], spec.carries, settings);
  const std::int64_t length = spec.length;

  StepBuilder step(lowering, "scan");
  std::vector<Argument> operands, results;
  std::vector<Slot> result_slots;
  for (std::size_t i = 0; i < node->operands.size(); ++i) {
    operands.push_back({step.read(node->operands[i]), node->bodies[0]->parameters[i]->type.bytes()});
  }
  for (std::size_t i = 0; i < node->bodies[0]->results.size(); ++i) {
    const std::int64_t bytes = node->bodies[0]->results[i]->type.bytes();
    results.push_back({step.write_bytes(i < carries ? bytes : bytes * length), bytes});
    result_slots.push_back(results.back().place.slot);
  }
  lowering.define_results(node, std::move(result_slots));
  const Place arena = step.write_bytes(body->arena_bytes());
  step.reserve_scratch(static_cast<std::int64_t>(body->scratch_bytes()));
  const std::int64_t upcoming = step.reserve_scratch(sizeof(Upcoming));
  std::vector<Argument> uncached(operands.begin() + carries, operands.begin() + first_invariant);
  uncached.insert(uncached.end(), results.begin() + carries, results.end());
  std::erase_if(uncached, [&](const Argument& array) { return array.bytes * length <= kCachedBytes; });
  step.count_flops(body->flops() * static_cast<double>(length));

  step.finish([=, reverse = spec.reverse](const Frame& frame) {
    body->bind_arena(frame.at(arena));
    for (std::size_t i = 0; i < carries; ++i) {
      std::memcpy(frame.at(results[i].place), frame.at(operands[i].place), operands[i].bytes);
      body->bind_parameter(i, frame.at(results[i].place));
    }
    for (std::size_t i = first_invariant; i < operands.size(); ++i)
      body->bind_parameter(i, frame.at(operands[i].place));
    Workers workers = frame.workers;
    if (!uncached.empty()) workers.upcoming = upcoming;
    for (std::int64_t iteration = 0; iteration < length; ++iteration) {
      const std::int64_t at = reverse ? length - 1 - iteration : iteration;
      for (std::size_t i = carries; i < first_invariant; ++i) {
        body->bind_parameter(i, frame.at(operands[i].place) + at * operands[i].bytes);
      }
      for (std::size_t i = carries; i < results.size(); ++i) {
        body->bind_result(i, frame.at(results[i].place) + at * results[i].bytes);
      }
      if (!uncached.empty()) {
        announce_slices(frame, workers, uncached, std::clamp<std::int64_t>(reverse ? at - 1 : at + 1, 0, length - 1));
      }
      body->run(workers, iteration == 0);
    }
  });
}

}  // namespace

extern const Kernel kScanKernel{.lower = lower_scan};

}  // namespace kerata::backends::cpu
