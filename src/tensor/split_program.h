#pragma once

#include "graph/split.h"
#include "tensor/program.h"

namespace kerata::tensor {

// In a trace: `x`, marked as running over a batch along its first axis. Each replica of a SplitProgram then computes
// only its own rows of it, and of what follows from it.
Tensor split_rows(const Tensor& x);

// The graph that each of several replicas runs in a SplitProgram.
graph::Graph replica_graph(const TracedFunction& traced, const graph::BatchAxes& batch_axes, int replicas);

// A function that was traced for a whole batch on one device, and runs on any number of replicas with the same results.
class SplitProgram {
 public:
  // `batch_axes` has the axis of each argument that runs over the batch. One without, or beyond its end, has none.
  SplitProgram(TracedFunction traced, Placement placement, graph::BatchAxes batch_axes = {},
               const ProgramOptions& options = {});

  // Starts to upload the arguments, and gives them by replica. Each gets only its own rows of a batch.
  std::vector<Tensors> send(const Tensors& arguments) const;
  // As Program::run(), but the outputs are whole, and on the first replica.
  Tensors run(const std::vector<Tensors>& sent, std::int64_t repeats = 1) {
    return program_.run(sent, repeats).front();
  }
  void wait() { program_.wait(); }

  const backends::Statistics& statistics() const { return program_.statistics(); }

 private:
  Placement placement_;
  graph::BatchAxes batch_axes_;
  Program program_;
};

}  // namespace kerata::tensor
