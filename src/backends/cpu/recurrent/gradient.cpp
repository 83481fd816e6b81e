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
        held_buffer_(step.reserve_scratch(shares.group_rows * state_floats() * 4)) {
    for (int i = 0; i < r.loop_results(); ++i) given_.push_back(read(step, node->operands[r.loop_operands() + i]));
    results_ = write_results(step, node);
    if (r.has_term) {
      const Place term = step.read_in_order(node->operands.back());
      step.allow_overwrite({results_[kInput].slot}, term);
      term_ = results_[kInput];
      term_.slot = term.slot;
      term_.offset += term.offset / 4;
    }
    sums_ = step.write_bytes(r.gives_weight_gradients ? shares.tasks * weights.floats() * 4 : 0);
  }

  void operator()(const Frame& frame) const {
    weights.pack(frame);
    frame.for_each_task(shares.tasks, [&](std::int64_t number, std::byte* scratch) {
      const auto buffer = [&](std::int64_t offset) { return reinterpret_cast<float*>(scratch + offset); };
      Task task{frame, buffer(input_buffer), buffer(record_buffer), buffer(held_buffer_)};
      if (r.gives_weight_gradients) {
        task.sums = frame.at<float>(sums_) + number * weights.floats();
        std::fill_n(task.sums, weights.floats(), 0.0F);
      }
      shares.for_each_group(number, [&](std::int64_t row, std::int64_t rows) { run_group(task, row, rows); });
    });
    if (!r.gives_weight_gradients) return;
    std::array<float*, kMask> gradients{};
    for (const Operand weight : {kKernel, kRecurrentKernel, kBias}) {
      gradients[weight] = frame.at<float>({results_[weight].slot});
    }
    weights.sum_gradients(frame, frame.at<float>(sums_), shares.tasks, gradients);
  }

 private:
  struct Task {
    const Frame& frame;
    float *inputs, *gradients;
    float* held;            // The gradients of masked rows' states, while a step runs.
    float* sums = nullptr;  // Of the weights' gradients.
    Lookahead ahead{};
  };

  void run_group(Task& task, std::int64_t row, std::int64_t rows) const {
    const std::int64_t most_steps = steps_of_chunk(rows);
    Chunk chunk{row, rows, r.steps, 0};
    gather_states(task.frame, std::span(given_).subspan(r.gives_sequence ? 1 : 0), chunk, task.gradients);
    while (chunk.step > 0) {
      chunk.steps = std::min(most_steps, chunk.step);
      chunk.step -= chunk.steps;
      float* states = states_of(task.gradients);
      move({states, r.stride, states + chunk.records() * r.stride, r.stride, rows, state_floats()});

      float* records = task.frame.at<float>(records_) + place_of(chunk);
      look_ahead(task, chunk, records);
      for (std::int64_t i = chunk.steps - 1; i >= 0; --i) {
        const std::int64_t first = i * rows * r.stride;
        run_step(task, row, chunk.step + i,
                 {rows, r.section, r.stride, records + first, nullptr, task.gradients + first});
      }
      if (r.gives_weight_gradients) sum_weight_gradients(task, chunk, records);
      if (r.gives_input_gradient) write_input_gradient(task, chunk);
    }
    scatter_states(task.frame, task.gradients, chunk, std::span(results_).subspan(kMask));
  }

  void look_ahead(Task& task, const Chunk& chunk, const float* records) const {
    const std::int64_t steps = std::min(chunk.steps, chunk.step);
    const Chunk earlier{chunk.row, chunk.rows, chunk.step - steps, steps};
    task.ahead.restart(chunk.records() * r.work());
    if (r.gives_weight_gradients) announce(task.frame, input, chunk, r.features, task.ahead);
    if (r.gives_input_gradient) announce(task.frame, results_[kInput], chunk, r.features, task.ahead);
    task.ahead.list.add(records - earlier.records() * r.stride, earlier.records() * r.stride);
    if (r.gives_sequence) announce(task.frame, given_[0], earlier, r.units, task.ahead);
  }

  void run_step(Task& task, std::int64_t row, std::int64_t at, const simd::GateStep& step) const {
    const Frame& frame = task.frame;
    float* next = step.gradients + step.rows * r.stride;
    const auto for_each_masked = [&](const auto& work) {
      for (std::int64_t i = 0; mask && i < step.rows; ++i) {
        if (is_masked(frame, row + i, at)) work(i * r.stride, task.held + i * state_floats());
      }
    };
    const auto add_output_gradient = [&] {
      if (!r.gives_sequence) return;
      move({given_[0].at(frame, row, at), given_[0].row_stride, next + r.state_section(0) * r.section, r.stride,
            step.rows, r.units, true});
    };
    const Weights::Records gradients{step.gradients, step.rows, task.ahead};

    // The gradients of a masked row's states pass by the step, and so does that of its output unless that was zero.
    if (!r.zero_for_mask) add_output_gradient();
    for_each_masked([&](std::int64_t i, float* held) { std::copy_n(states_of(next + i), state_floats(), held); });
    if (r.zero_for_mask) add_output_gradient();
    for_each_masked([&](std::int64_t i, float* /*held*/) { std::fill_n(states_of(next + i), state_floats(), 0.0F); });
    gates.second_gradient(step);
    weights.multiply_back(frame, Stage::SecondPhase, gradients, {step.gradients, r.stride});
    gates.first_gradient(step);
    weights.multiply_back(frame, Stage::FirstPhase, gradients, {step.gradients, r.stride});
    for_each_masked([&](std::int64_t i, float* held) {
      move({held, 0, states_of(step.gradients + i), 0, 1, state_floats(), true});
    });
  }

  void sum_weight_gradients(Task& task, const Chunk& chunk, const float* records) const {
    const Weights::Records gradients{task.gradients, chunk.records(), task.ahead};
    weights.add_bias_gradient(gradients, task.sums);
    weights.add_weight_gradients(Stage::FirstPhase, {records, r.stride}, gradients, task.sums);
    weights.add_weight_gradients(Stage::SecondPhase, {records, r.stride}, gradients, task.sums);
    gather(task.frame, input, chunk, {task.inputs, input_stride}, r.features);
    weights.add_weight_gradients(Stage::Input, {task.inputs, input_stride}, gradients, task.sums);
  }

  void write_input_gradient(Task& task, const Chunk& chunk) const {
    if (r.has_term) gather(task.frame, term_, chunk, {task.inputs, input_stride}, r.features);
    weights.multiply_back(task.frame, Stage::Input, {task.gradients, chunk.records(), task.ahead},
                          {task.inputs, input_stride});
    scatter(task.frame, {task.inputs, input_stride}, chunk, results_[kInput], r.features);
  }

  Place records_, sums_;
  Sequence term_;
  std::int64_t held_buffer_;
  std::vector<Sequence> given_, results_;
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
