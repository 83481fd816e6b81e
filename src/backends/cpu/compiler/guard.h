#pragma once

#include <vector>

#include "backends/cpu/compiler/lowering.h"

namespace kerata::backends::cpu {

// State that one flag holds at its old value, as a bad index or a gradient that is not finite may. A select on each
// array would keep an optimizer from being one kernel in place. So the selects are taken out, and the steps that only
// those arrays need come last, and are skipped if the flag says so.
class Guard {
 public:
  Guard() = default;
  // Takes the selects out of `graph`, and appends their flag to its results. Without any, the guard never holds.
  Guard(graph::Graph& graph, int state);

  // Finds where the flag, the last of `results`, is stored.
  void lower(Lowering& lowering, const graph::Values& results);
  // Puts first the steps that always run, and gives their number.
  std::size_t divide(std::vector<Step>& steps, const std::vector<SlotInfo>& slots) const;

  // Once those have run.
  bool holds(const Frame& frame) const { return !covered_.empty() && *frame.at<bool>(flag_) == holds_if_; }
  bool covers(Slot slot) const { return std::ranges::binary_search(covered_, slot); }

 private:
  std::vector<Slot> covered_;
  Place flag_;
  bool holds_if_ = true;
};

}  // namespace kerata::backends::cpu
