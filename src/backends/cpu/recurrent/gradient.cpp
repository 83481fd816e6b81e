// The backward pass of a recurrence.

#include "backends/cpu/recurrent/pass.h"
#include "backends/cpu/steps/steps.h"

namespace kerata::backends::cpu::recurrent {
namespace {

// The gradients of a chunk's records are in the scratch, and never reach memory.
class GradientKernel : Pass {
 public:
  GradientKernel(StepBuilder& step, const graph::Value& node, const Recurrence& recurrence, const graph::Value& records)
      : Pass(step, *node, recurrence),
        records_(step.read(records)),
        sums_(step.write_bytes(shares.tasks * sum_floats() * 4)),
        held_buffer_(step.reserve_scratch(shares.group_rows * state_floats * 4)),
        given_(r.loop_results()),
        results_(write_results(step, node)),
        term_(results_[kInput]) {
    for (int i = 0; i < r.loop_results(); ++i) given_[i] = read(step, node->operands[r.loop_operands() + i]);
    if (!r.has_term) return;
    const Place term = step.read_in_order(node->operands.back());
    step.allow_overwrite({results_[kInput].slot}, term);
    term_.slot = term.slot;
    term_.offset += term.offset / 4;
  }

  void operator()(const Frame& frame) const {
    weights.pack(frame);
    frame.for_each_task(shares.tasks, [&](std::int64_t task, std::byte* scratch) {
      float* sums = frame.at<float>(sums_) + task * sum_floats();
      std::fill_n(sums, sum_floats(), 0.0F);
      for_each_group(frame, scratch, task, [&](RowGroup& group) { run_group(group, sums); });
    });
    if (!r.gives_weight_gradients) return;
    std::array<float*, kMask> gradients{};
    for (const int weight : {kKernel, kRecurrentKernel, kBias})
      gradients[weight] = frame.at<float>({results_[weight].slot});
    weights.sum_gradients(frame, frame.at<float>(sums_), shares.tasks, gradients);
  }

 private:
  std::int64_t sum_floats() const { return r.gives_weight_gradients ? weights.floats() : 0; }

  void run_group(RowGroup& group, float* sums) const {
    float* gradients = group.buffer(record_buffer);
    const std::int64_t to_next = group.rows * r.stride;
    const auto chunk_before = [steps = chunk_steps(group)](std::int64_t end) {
      return Chunk{std::max<std::int64_t>(end - steps, 0), std::min(steps, end)};
    };
    gather_states(group, std::span(given_).subspan(r.gives_sequence ? 1 : 0), gradients);
    for (Chunk chunk = chunk_before(r.steps); chunk.steps > 0; chunk = chunk_before(chunk.step)) {
      look_ahead(group, chunk, chunk_before(chunk.step));
      float* states = states_of(gradients);
      move({states, r.stride, states + chunk.steps * to_next, r.stride, group.rows, state_floats});
      for (std::int64_t at = chunk.end() - 1; at >= chunk.step; --at) {
        run_step(group, at, gradients + (at - chunk.step) * to_next);
      }
      if (r.gives_weight_gradients) add_weight_gradients(group, chunk, gradients, sums);
      if (r.gives_input_gradient) write_input_gradient(group, chunk, gradients);
    }
    scatter_states(group, gradients, std::span(results_).last(r.states()));
  }

  float* records_at(const RowGroup& group, std::int64_t step) const {
    return group.frame.at<float>(records_) + place_of(group, step);
  }

  void look_ahead(RowGroup& group, Chunk chunk, Chunk earlier) const {
    group.ahead.restart(chunk.steps * group.rows * r.work());
    if (r.gives_weight_gradients) announce(group, chunk, input);
    if (r.gives_input_gradient) announce(group, chunk, results_[kInput]);
    group.ahead.list.add(records_at(group, earlier.step), earlier.steps * group.rows * r.stride);
    if (r.gives_sequence) announce(group, earlier, given_[0]);
  }

  void run_step(RowGroup& group, std::int64_t at, float* gradients) const {
    float* next = gradients + group.rows * r.stride;
    const auto held = [&](std::int64_t row) { return group.buffer(held_buffer_) + row * state_floats; };
    const auto add_output_gradient = [&] {
      if (!r.gives_sequence) return;
      move({given_[0].at(group, 0, at), given_[0].row_stride, next + r.state_offset(0), r.stride, group.rows, r.units,
            true});
    };

    // The gradients of a masked row's states pass by the step, and so does that of its output unless that was zero.
    if (!r.zero_for_mask) add_output_gradient();
    for_each_masked(group, at, [&](std::int64_t row) { std::copy_n(states_of(next, row), state_floats, held(row)); });
    if (r.zero_for_mask) add_output_gradient();
    for_each_masked(group, at, [&](std::int64_t row) { std::fill_n(states_of(next, row), state_floats, 0.0F); });

    const simd::GateStep step{group.rows, r.section, r.stride, records_at(group, at), nullptr, gradients};
    gates.second_gradient(step);
    weights.multiply_back(group, Stage::SecondPhase, 1, gradients, {gradients, r.stride});
    gates.first_gradient(step);
    weights.multiply_back(group, Stage::FirstPhase, 1, gradients, {gradients, r.stride});
    for_each_masked(group, at, [&](std::int64_t row) {
      move({held(row), 0, states_of(gradients, row), 0, 1, state_floats, true});
    });
  }

  void add_weight_gradients(RowGroup& group, Chunk chunk, const float* gradients, float* sums) const {
    weights.add_bias_gradient(chunk.steps * group.rows, gradients, sums);
    for (const Stage stage : {Stage::FirstPhase, Stage::SecondPhase}) {
      weights.add_gradients(group, stage, chunk.steps, {records_at(group, chunk.step), r.stride}, gradients, sums);
    }
    gather(group, chunk, input, inputs_of(group));
    weights.add_gradients(group, Stage::Input, chunk.steps, inputs_of(group), gradients, sums);
  }

  void write_input_gradient(RowGroup& group, Chunk chunk, const float* gradients) const {
    if (r.has_term) gather(group, chunk, term_, inputs_of(group));
    weights.multiply_back(group, Stage::Input, chunk.steps, gradients, inputs_of(group));
    scatter(group, chunk, inputs_of(group), results_[kInput]);
  }

  Place records_, sums_;
  std::int64_t held_buffer_;  // For the gradients of masked rows' states, while a step runs.
  std::vector<Sequence> given_, results_;
  Sequence term_;
};

graph::Value records_for(Lowering& lowering, const graph::Node& gradient, const Recurrence& r) {
  if (r.has_records) return gradient.operands[r.loop_operands() + r.loop_results()];
  const graph::Value loop = loop_with_records(r, gradient);
  lower_node(lowering, loop);
  return graph::results_of(loop).back();
}

}  // namespace

void lower_gradient(Lowering& lowering, const graph::Value& node, const Recurrence& r) {
  const graph::Value records = records_for(lowering, *node, r);
  StepBuilder step(lowering, step_name(*node, r));
  step.finish(GradientKernel(step, node, r, records));
}

}  // namespace kerata::backends::cpu::recurrent
