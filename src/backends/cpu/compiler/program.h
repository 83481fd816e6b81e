#pragma once

#include <vector>

#include "backends/cpu/compiler/deferral.h"
#include "backends/cpu/compiler/guard.h"
#include "backends/cpu/compiler/memory_plan.h"

namespace kerata::backends::cpu {

// A compiled graph. It owns no memory but its constants: the caller binds the rest, and may bind it anew between runs.
class Program {
 public:
  // The first `state` results are written over the first `state` parameters.
  Program(const graph::Graph& graph, int state, const Settings& settings);

  std::int64_t arena_bytes() const { return plan_.arena_bytes; }
  std::size_t scratch_bytes() const { return scratch_bytes_; }
  double flops() const { return flops_; }
  double bytes_accessed() const { return bytes_accessed_; }

  void bind_arena(std::byte* arena);
  void bind_parameter(std::size_t index, const std::byte* data) { addresses_[index] = const_cast<std::byte*>(data); }
  // Only for a result that is not state.
  void bind_result(std::size_t index, std::byte* data) { addresses_[result_slots_[index]] = data; }

  void run(const Workers& workers, bool fixed_changed = true);
  // The state is whole only after the last run.
  void repeat(const Workers& workers, std::int64_t runs);

 private:
  std::shared_ptr<packed::Store> packed_;
  Deferral deferral_;
  Guard guard_;
  std::vector<Step> steps_;
  std::size_t unguarded_steps_ = 0;  // They come first.
  MemoryPlan plan_;
  std::vector<Slot> result_slots_;
  std::vector<Array> constants_;
  std::vector<std::byte*> addresses_;
  std::size_t scratch_bytes_ = 0;
  double flops_ = 0, bytes_accessed_ = 0;
};

}  // namespace kerata::backends::cpu
