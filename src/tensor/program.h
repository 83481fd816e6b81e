#pragma once

#include <deque>
#include <future>
#include <memory>
#include <vector>

#include "backends/backend.h"
#include "kerata/precision.h"
#include "tensor/trace.h"

namespace kerata::tensor {

struct ProgramOptions {
  Precision precision = Precision::F32;
  bool repeatable = false;
  // Whether to share the executable with this thread's other programs of the same graph, and the default options.
  bool reuse_executable = false;
  bool frozen = false;  // As in backends::CompileOptions.
};

// A traced function, compiled for a placement. It keeps its variables in the devices' buffers.
class Program {
 public:
  Program(TracedFunction traced, Placement placement, const ProgramOptions& options = {});

  // Arguments and outputs are by replica. It may return before the run ends, with enough queued to keep the device
  // busy, unless it checks indices: then it waits, and throws if one was out of range.
  std::vector<Tensors> run(const std::vector<Tensors>& arguments, std::int64_t repeats = 1);
  // Waits for every run, and throws if one failed.
  void wait();

  bool serves(std::int64_t batch_rows) const { return traced_.serves(batch_rows); }
  const backends::Statistics& statistics() const { return executable_->statistics(); }

 private:
  struct Run {
    std::future<void> done;
    std::int64_t repeats;
  };

  void wait_for_oldest();
  void check_index_report();
  std::vector<backends::Buffers> take_buffers(const std::vector<Tensors>& arguments);

  TracedFunction traced_;
  Placement placement_;
  std::shared_ptr<backends::Executable> executable_;
  std::vector<bool> is_part_;  // For each variable.
  bool assigns_beside_while_ = false;
  std::deque<Run> in_flight_;
  std::int64_t repeats_in_flight_ = 0;
};

// Where a call on `arguments` runs: the scope's first device, else that of the first one that is on a device.
Placement placement_for(const Tensors& arguments);

}  // namespace kerata::tensor
