// The forward pass of a recurrence.

#include "backends/cpu/recurrent/pass.h"

namespace kerata::backends::cpu::recurrent {
namespace {

class LoopKernel : Pass {
 public:
  LoopKernel(StepBuilder& step, const graph::Value& node, const Recurrence& recurrence)
      : Pass(step, *node, recurrence), initial_states_(r.states()), results_(write_results(step, node)) {
    for (int i = 0; i < r.states(); ++i) initial_states_[i] = read(step, node->operands[kStates + i]);
  }

  void operator()(const Frame& frame) const {
    weights.pack(frame);
    frame.for_each_task(shares.tasks, [&](std::int64_t task, std::byte* scratch) {
      for_each_group(frame, scratch, task, [&](RowGroup& group) { run_group(group); });
    });
  }

 private:
  // Records that no gradient needs stay in the scratch, where each chunk overwrites the last.
  void run_group(RowGroup& group) const {
    float* records = r.has_records ? group.frame.at<float>({results_.back().slot}) + place_of(group, 0)
                                   : group.buffer(record_buffer);
    gather_states(group, initial_states_, records);
    for (Chunk chunk{0, chunk_steps(group)}; chunk.steps > 0;) {
      const Chunk next{chunk.end(), std::min(chunk.steps, r.steps - chunk.end())};
      float* next_records = records + chunk.steps * group.rows * r.stride;
      group.ahead.restart(chunk.steps * group.rows * r.work());
      if (r.gives_sequence) announce(group, chunk, results_[0]);
      announce(group, next, input);
      if (r.has_records) group.ahead.list.add(next_records + group.rows * r.stride, next.steps * group.rows * r.stride);

      run_chunk(group, std::exchange(chunk, next), records);
      if (r.has_records) {
        records = next_records;
      } else {
        move({states_of(next_records), r.stride, states_of(records), r.stride, group.rows, state_floats});
      }
    }
    scatter_states(group, records, std::span(results_).subspan(r.gives_sequence ? 1 : 0));
  }

  void run_chunk(RowGroup& group, Chunk chunk, float* records) const {
    gather(group, chunk, input, inputs_of(group));
    weights.multiply(group, Stage::Input, chunk.steps, inputs_of(group), records);

    const std::int64_t to_next = group.rows * r.stride;
    simd::GateStep step{group.rows, r.section, r.stride, records, weights.bias(group.frame)};
    for (std::int64_t at = chunk.step; at < chunk.end(); ++at, step.records += to_next) {
      weights.multiply(group, Stage::FirstPhase, 1, {step.records, r.stride}, step.records);
      gates.first(step);
      weights.multiply(group, Stage::SecondPhase, 1, {step.records, r.stride}, step.records);
      gates.second(step);
      for_each_masked(group, at, [&](std::int64_t row) {
        std::copy_n(states_of(step.records, row), state_floats, states_of(step.records + to_next, row));
      });
    }

    if (!r.gives_sequence) return;
    scatter(group, chunk, {records + to_next + r.state_offset(0), r.stride}, results_[0]);
    for (std::int64_t at = chunk.step; r.zero_for_mask && at < chunk.end(); ++at) {
      for_each_masked(group, at, [&](std::int64_t row) { std::fill_n(results_[0].at(group, row, at), r.units, 0.0F); });
    }
  }

  std::vector<Sequence> initial_states_, results_;
};

}  // namespace

void lower_loop(Lowering& lowering, const graph::Value& node, const Recurrence& r) {
  StepBuilder step(lowering, step_name(*node, r));
  step.finish(LoopKernel(step, node, r));
}

}  // namespace kerata::backends::cpu::recurrent
