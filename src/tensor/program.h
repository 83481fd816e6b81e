#pragma once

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
  // Whether to share the executable with this thread's other small programs of the same graph.
  bool reuse_executable = false;
};

// A traced function, compiled for a placement. It keeps its variables in the devices' buffers.
class Program {
 public:
  Program(TracedFunction traced, Placement placement, const ProgramOptions& options = {});

  // Arguments and outputs are by replica. It may return before the run ends, but not before the one before it has.
  std::vector<Tensors> run(const std::vector<Tensors>& arguments, std::int64_t repeats = 1);
  // Waits for the last run, and throws if it failed.
  void wait();

  const backends::Statistics& statistics() const { return executable_->statistics(); }

 private:
  std::vector<backends::Buffers> take_buffers(const std::vector<Tensors>& arguments);

  TracedFunction traced_;
  Placement placement_;
  std::shared_ptr<backends::Executable> executable_;
  std::future<void> last_run_;
};

// Where a call on `arguments` runs: the scope's first device, else that of the first one that is on a device.
Placement placement_for(const Tensors& arguments);

// The results of `body`. Inside a trace it is simply called; outside, it is traced and run at once.
Tensors evaluate(const std::function<Tensors()>& body);

}  // namespace kerata::tensor
