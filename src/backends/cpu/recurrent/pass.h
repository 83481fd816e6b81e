#pragma once

#include "backends/cpu/recurrent/weights.h"

namespace kerata::backends::cpu::recurrent {

// An array of (batch, steps, ...) where it lies, with its steps in the order in which the loop takes them. One of
// (batch, units) has a single step.
struct Sequence {
  template <class T = float>
  T* at(const RowGroup& group, std::int64_t row = 0, std::int64_t step = 0) const {
    return group.frame.at<T>({slot}) + (offset + (group.row + row) * row_stride + step * step_stride);
  }

  Slot slot = 0;
  std::int64_t offset = 0, row_stride = 0, step_stride = 0, width = 0;
};

// Some steps of a group. A buffer holds the rows of its first step, then those of the next.
struct Chunk {
  std::int64_t end() const { return step + steps; }

  std::int64_t step, steps;
};

// What the kernels of a loop and of its gradient have in common. Each task takes its rows through all steps, so no
// thread waits for another. It does so a chunk at a time: what does not depend on the step before is computed for a
// whole chunk at once, while that is in the cache.
struct Pass {
  Pass(StepBuilder& step, const graph::Node& node, const Recurrence& recurrence);

  Sequence read(StepBuilder& step, const graph::Value& value) const;
  // For each result of `node`.
  std::vector<Sequence> write_results(StepBuilder& step, const graph::Value& node) const;

  template <class Work>
  void for_each_group(const Frame& frame, std::byte* scratch, std::int64_t task, const Work& work) const {
    const std::int64_t end = std::min(r.batch, (task + 1) * shares.task_rows);
    for (std::int64_t row = task * shares.task_rows; row < end; row += shares.group_rows) {
      RowGroup group(frame, scratch, row, std::min(shares.group_rows, end - row));
      work(group);
    }
  }

  std::int64_t chunk_steps(const RowGroup& group) const { return std::min(r.steps, shares.chunk_records / group.rows); }
  // Where the group's records of a step start, among those of the whole batch.
  std::int64_t place_of(const RowGroup& group, std::int64_t step) const {
    return (group.row * (r.steps + 1) + step * group.rows) * r.stride;
  }
  // Calls `work(row)` for each row of the group that skips this step.
  template <class Work>
  void for_each_masked(const RowGroup& group, std::int64_t step, const Work& work) const {
    for (std::int64_t row = 0; mask && row < group.rows; ++row) {
      if (*mask->at<std::uint8_t>(group, row, step) == 0) work(row);
    }
  }
  // The states of a record lie together.
  float* states_of(float* records, std::int64_t row = 0) const { return records + (row * r.stride + first_state); }
  Strided inputs_of(const RowGroup& group) const { return {group.buffer(input_buffer), input_stride}; }

  // These copy between an array and a chunk's buffer, and fetch the array ahead of that.
  void gather(const RowGroup& group, Chunk chunk, const Sequence& from, Strided to) const;
  void scatter(const RowGroup& group, Chunk chunk, Strided from, const Sequence& to) const;
  static void announce(RowGroup& group, Chunk chunk, const Sequence& array);
  // These copy between an array for each state and the records of one step.
  void gather_states(const RowGroup& group, std::span<const Sequence> from, float* records) const;
  void scatter_states(const RowGroup& group, const float* records, std::span<const Sequence> to) const;

  Recurrence r;
  Shares shares;
  Weights weights;
  simd::Gates gates;
  simd::MoveRows move = simd::row_mover();
  Sequence input;
  std::optional<Sequence> mask;
  std::int64_t first_state, state_floats;
  // In each worker's scratch: a chunk's inputs, and a chunk's records with those of the step after it.
  std::int64_t input_stride, input_buffer, record_buffer;
};

// Such as "lstm (32, 200, 128) to 64".
std::string step_name(const graph::Node& node, const Recurrence& recurrence);

}  // namespace kerata::backends::cpu::recurrent
