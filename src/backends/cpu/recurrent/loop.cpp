// The forward pass of a recurrence.

#include "backends/cpu/recurrent/pass.h"

namespace kerata::backends::cpu::recurrent {
namespace {

class LoopKernel : Pass {
 public:
  LoopKernel(StepBuilder& step, const graph::Value& node, const Recurrence& recurrence)
      : Pass(step, *node, recurrence) {
    for (int i = 0; i < r.states(); ++i) initial_states_.push_back(read(step, node->operands[kStates + i]));
    results_ = write_results(step, node);
  }

  void operator()(const Frame& frame) const {
    weights.pack(frame);
    frame.for_each_task(shares.tasks, [&](std::int64_t task, std::byte* scratch) {
      shares.for_each_group(task, [&](std::int64_t row, std::int64_t rows) { run_group(frame, row, rows, scratch); });
    });
  }

 private:
  void run_group(const Frame& frame, std::int64_t row, std::int64_t rows, std::byte* scratch) const {
    Chunk chunk{row, rows, 0, steps_of_chunk(rows)};
    float* records = r.has_records ? frame.at<float>({results_.back().slot}) + place_of(chunk)
                                   : reinterpret_cast<float*>(scratch + record_buffer);
    gather_states(frame, initial_states_, chunk, records);
    for (; chunk.step < r.steps; chunk.step += chunk.steps) {
      chunk.steps = std::min(chunk.steps, r.steps - chunk.step);
      run_chunk(frame, chunk, records, reinterpret_cast<float*>(scratch + input_buffer));
      float* next = records + chunk.records() * r.stride;
      if (r.has_records) {
        records = next;
      } else {
        move({states_of(next), r.stride, states_of(records), r.stride, rows, state_floats()});
      }
    }
    scatter_states(frame, records, chunk, std::span(results_).subspan(r.gives_sequence ? 1 : 0));
  }

  void run_chunk(const Frame& frame, const Chunk& chunk, float* records, float* inputs) const {
    const std::int64_t end = chunk.step + chunk.steps;
    const Chunk next{chunk.row, chunk.rows, end, std::min(chunk.steps, r.steps - end)};
    Lookahead ahead;
    ahead.restart(chunk.records() * r.work());
    if (r.gives_sequence) announce(frame, results_[0], chunk, r.units, ahead);
    announce(frame, input, next, r.features, ahead);
    if (r.has_records) ahead.list.add(records + (chunk.records() + chunk.rows) * r.stride, next.records() * r.stride);

    gather(frame, input, chunk, {inputs, input_stride}, r.features);
    weights.multiply(frame, Stage::Input, {inputs, input_stride}, {records, chunk.records(), ahead});

    simd::GateStep step{chunk.rows, r.section, r.stride, records, weights.bias(frame)};
    for (std::int64_t at = chunk.step; at < end; ++at, step.records += chunk.rows * r.stride) {
      weights.multiply(frame, Stage::FirstPhase, {step.records, r.stride}, {step.records, chunk.rows, ahead});
      gates.first(step);
      weights.multiply(frame, Stage::SecondPhase, {step.records, r.stride}, {step.records, chunk.rows, ahead});
      gates.second(step);
      for (std::int64_t i = 0; mask && i < chunk.rows; ++i) {
        float* states = states_of(step.records + i * r.stride);
        if (is_masked(frame, chunk.row + i, at)) std::copy_n(states, state_floats(), states + chunk.rows * r.stride);
      }
    }
    if (r.gives_sequence) write_outputs(frame, chunk, records + chunk.rows * r.stride);
  }

  void write_outputs(const Frame& frame, const Chunk& chunk, const float* next_records) const {
    scatter(frame, {next_records + r.state_section(0) * r.section, r.stride}, chunk, results_[0], r.units);
    for (std::int64_t row = chunk.row; mask && r.zero_for_mask && row < chunk.row + chunk.rows; ++row) {
      for (std::int64_t at = chunk.step; at < chunk.step + chunk.steps; ++at) {
        if (is_masked(frame, row, at)) std::fill_n(results_[0].at(frame, row, at), r.units, 0.0F);
      }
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
