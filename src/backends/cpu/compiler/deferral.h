#pragma once

#include <memory>
#include <unordered_map>

#include "backends/cpu/compiler/lowering.h"

namespace kerata::backends::cpu {

class DeferredTable;

// The embeddings of a program whose updates can wait: those that nothing reads but their lookups and their optimizer.
class Deferral {
 public:
  Deferral() = default;
  Deferral(const graph::Graph& graph, int state, const std::vector<Group>& groups);

  // False if the group concerns no such table, and is left to its kernel.
  bool lower(Lowering& lowering, const Group& group);
  void expect_runs(std::int64_t runs);
  // For a run that skips its updates: makes the tables whole, and defers nothing in the runs that are left.
  void stop(const Frame& frame);

 private:
  std::vector<std::shared_ptr<DeferredTable>> tables_;
  std::unordered_map<graph::Serial, DeferredTable*> table_of_anchor_;
};

}  // namespace kerata::backends::cpu
