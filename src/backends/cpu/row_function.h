#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "graph/node.h"
#include "kerata/precision.h"

namespace kerata::backends::cpu {

// One function, written out for a fixed number of rows.
struct SizedGraph {
  std::int64_t rows = 1;
  graph::Graph graph;
  Arrays fixed;  // Its first parameters. The others, and its results, have `rows` rows.
  // If set, the first result is no output but a few floats, which this gets after each run. It may throw.
  std::function<void(std::span<const float>)> check_report{};
};

// Applies a function to any number of rows, for any number of threads at once. Each caller claims a lane, which holds
// programs and memory of its own, and computes on its own thread.
class RowFunction {
 public:
  // `graphs` are in falling order of rows, down to 1.
  RowFunction(std::vector<SizedGraph> graphs, Precision precision, int lanes);
  RowFunction(const RowFunction&) = delete;
  RowFunction& operator=(const RowFunction&) = delete;
  ~RowFunction();

  void run(std::int64_t rows, std::span<const std::byte* const> inputs, std::span<std::byte* const> outputs) const;

 private:
  class Lane;

  Lane& claim_lane() const;

  std::vector<SizedGraph> graphs_;
  Precision precision_;
  std::vector<std::unique_ptr<Lane>> prepared_;
  mutable std::atomic<Lane*> added_ = nullptr;  // A list that only ever grows, at its head.
};

}  // namespace kerata::backends::cpu
