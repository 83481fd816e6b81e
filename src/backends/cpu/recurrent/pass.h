#pragma once

#include "backends/cpu/recurrent/weights.h"

namespace kerata::backends::cpu::recurrent {

// An array of (batch, steps, ...) where it lies, with its steps in the order in which the loop takes them. One of
// (batch, units) has a single step.
struct Sequence {
  template <class T = float>
  T* at(const Frame& frame, std::int64_t row, std::int64_t step = 0) const {
    return frame.at<T>({slot}) + (offset + row * row_stride + step * step_stride);
  }

  Slot slot = 0;
  std::int64_t offset = 0, row_stride = 0, step_stride = 0;
};

// Some rows of the batch, at some steps. In a buffer it has the rows of its first step, then those of the next.
struct Chunk {
  std::int64_t records() const { return rows * steps; }

  std::int64_t row, rows, step, steps;
};

// What the kernels of a loop and of its gradient have in common. Each task takes its rows through all steps, so no
// thread waits for another. It does so a chunk at a time: what does not depend on the step before is computed for a
// whole chunk at once, while that is in the cache.
struct Pass {
  Pass(StepBuilder& step, const graph::Node& node, const Recurrence& recurrence);

  Sequence read(StepBuilder& step, const graph::Value& value) const;
  // For each result of `node`.
  std::vector<Sequence> write_results(StepBuilder& step, const graph::Value& node) const;

  std::int64_t steps_of_chunk(std::int64_t rows) const { return std::min(r.steps, chunk_records / rows); }
  // Where the records of a chunk start among those of the whole batch.
  std::int64_t place_of(const Chunk& chunk) const {
    return (chunk.row * (r.steps + 1) + chunk.step * chunk.rows) * r.stride;
  }
  bool is_masked(const Frame& frame, std::int64_t row, std::int64_t step) const {
    return mask && *mask->at<std::uint8_t>(frame, row, step) == 0;
  }
  // The states of a record, which lie together.
  float* states_of(float* record) const { return record + r.state_section(r.states() - 1) * r.section; }
  std::int64_t state_floats() const { return r.states() * r.section; }

  // Copy rows of `width` floats between a chunk's buffer and an array.
  void gather(const Frame& frame, const Sequence& from, const Chunk& chunk, Strided<float> to,
              std::int64_t width) const;
  void scatter(const Frame& frame, Strided<const float> from, const Chunk& chunk, const Sequence& to,
               std::int64_t width) const;
  void announce(const Frame& frame, const Sequence& array, const Chunk& chunk, std::int64_t width,
                Lookahead& ahead) const;
  // The same, between the records of one step and an array for each state.
  void gather_states(const Frame& frame, std::span<const Sequence> from, const Chunk& chunk, float* records) const;
  void scatter_states(const Frame& frame, const float* records, const Chunk& chunk, std::span<const Sequence> to) const;

  Recurrence r;
  Shares shares;
  Weights weights;
  simd::Gates gates;
  simd::MoveRows move = simd::row_mover();
  std::int64_t chunk_records;
  Sequence input;
  std::optional<Sequence> mask;
  // In each worker's scratch: a chunk's inputs, and a chunk's records with those of the step after it.
  std::int64_t input_stride, input_buffer, record_buffer;
};

// Such as "lstm (32, 200, 128) to 64".
std::string step_name(const graph::Node& node, const Recurrence& recurrence);

}  // namespace kerata::backends::cpu::recurrent
