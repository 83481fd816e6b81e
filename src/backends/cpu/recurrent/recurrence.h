#pragma once

#include <optional>

#include "backends/cpu/compiler/lowering.h"
#include "backends/cpu/simd/gates.h"

// The composites `simple_rnn`, `lstm` and `gru`, and their gradients, each as one step with the time loop inside.
namespace kerata::backends::cpu::recurrent {

// A gradient's operands go on with the gradients of the loop's results. Its results leave out the mask and the factors.
// Those are dropout's: each row of the batch has none, one that its gates share, or one for each gate.
enum Operand { kInput, kKernel, kRecurrentKernel, kBias, kMask, kInputFactors, kStateFactors, kStates };

// What such a composite computes. Besides the forms that a layer makes, the kernels take these of their own:
// - A loop may have one more result, the records of all steps, and a gradient may have those as one more operand.
// - After the records a gradient may have a term, which it adds to the input's gradient.
// - A gradient may give empty arrays for the input, or for all three weights.
struct Recurrence {
  int gates() const { return cell == simd::Cell::Simple ? 1 : cell == simd::Cell::Lstm ? 4 : 3; }
  int states() const { return cell == simd::Cell::Lstm ? 2 : 1; }
  int loop_operands() const { return kStates + states(); }
  int loop_results() const { return (gives_sequence ? 1 : 0) + states(); }
  // Of a record. The states are the last, in reverse order.
  int sections() const { return states() + (cell == simd::Cell::Simple ? 1 : 4); }
  std::int64_t state_offset(int state) const { return (sections() - 1 - state) * section; }
  // A row has one record more than there are steps, for its last states.
  graph::Type records_type() const { return {DType::Float32, {batch, steps + 1, stride}}; }
  graph::Types loop_result_types() const;
  // The multiply-adds of one row at one step.
  std::int64_t work() const {
    const std::int64_t of_gradients =
        (gives_input_gradient ? features : 0) + (gives_weight_gradients ? features + units : 0);
    return (units + (is_gradient ? of_gradients : features)) * gates() * units;
  }

  simd::Cell cell{};
  bool backwards = false, gives_sequence = false, zero_for_mask = false;
  std::int64_t batch = 0, steps = 0, features = 0, units = 0, input_factors = 0, state_factors = 0;
  std::int64_t section = 0, stride = 0;  // The floats of a section, and from one record to the next.
  bool is_gradient = false, has_records = false, has_term = false;
  bool gives_input_gradient = false, gives_weight_gradients = false;
};

// Empty unless the node's name, options and types are those of such a composite.
std::optional<Recurrence> as_recurrence(const graph::Node& node);

// The loop of `node`, or the one that it is the gradient of, with its records as the last result.
graph::Value loop_with_records(const Recurrence& recurrence, const graph::Node& node);

// One of the kernels' own forms. Its plain form only tells its types, and is never run.
graph::Value kernel_form(const graph::Values& operands, graph::CompositeSpec spec, const graph::Types& results);

// A length rounded up to whole vectors, and then so that rows of it spread over the sets of a cache.
std::int64_t spread_stride(std::int64_t floats);

// How the work is cut. A loop and its gradient cut it alike, since the order of the records follows from it.
struct Shares {
  // Enough to make the products of the weights' gradients deep, and few enough for a core's caches.
  static constexpr std::int64_t kMostChunkRecords = 144;

  Shares(const Recurrence& recurrence, int threads);

  std::int64_t tasks, task_rows;
  std::int64_t group_rows;     // So many go through the steps together.
  std::int64_t chunk_records;  // The most that a group takes at once.
};

// Whether these kernels beat a scan, which can also share the units among threads.
bool beats_scan(const Recurrence& recurrence, const Settings& settings);

void lower_loop(Lowering& lowering, const graph::Value& node, const Recurrence& recurrence);
void lower_gradient(Lowering& lowering, const graph::Value& node, const Recurrence& recurrence);

}  // namespace kerata::backends::cpu::recurrent
