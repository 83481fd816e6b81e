#pragma once

#include <cstdint>
#include <future>
#include <memory>
#include <string>
#include <vector>

#include "graph/node.h"
#include "kerata/precision.h"

namespace kerata::backends {

class Collectives;

struct DeviceDescription {
  std::string type;  // "CPU", "XLA_CPU", "GPU" or "TPU".
  std::string kind;  // Such as "TPU v5 lite".
  std::uint64_t memory_bytes = 0;
};

// An array on one device. It may still be being filled: whatever is asked of it waits its turn.
class DeviceBuffer {
 public:
  virtual ~DeviceBuffer() = default;
};

// The device's memory is freed with the last handle.
using Buffer = std::shared_ptr<DeviceBuffer>;
using Buffers = std::vector<Buffer>;

struct CompileOptions {
  // The devices to run on, one replica each.
  std::vector<int> devices{0};
  // If not empty, a machine that need not be here, such as "tpu:v5e:2x4". All its cores are replicas, and the
  // executable only gives statistics.
  std::string topology;
  // The first `state` parameters are donated, and the first `state` results, of the same types, take their memory.
  int state = 0;
  // Whether a run may ask for more than one repeat.
  bool repeatable = false;
  Precision precision = Precision::F32;
  // Whether the graph's constants are weights that will be used often enough to repay packing them.
  bool frozen = false;
  // If set, each of these processes has as many replicas, and those of rank 0 come first.
  Collectives* collectives = nullptr;
};

// For one repeat on one replica. A figure that the backend cannot give is 0.
struct Statistics {
  int replicas = 1;
  double flops = 0;
  double bytes_accessed = 0;
  std::uint64_t peak_memory_bytes = 0;
  bool from_cache = false;
  // Parts of the peak: the arguments, state included, and what is neither an argument nor a result.
  std::uint64_t argument_bytes = 0, temporary_bytes = 0;
};

struct Launch {
  std::vector<Buffers> results;  // By replica. They may be passed on at once.
  std::future<void> done;        // Holds the error of a run that fails after it has started.
};

class Executable {
 public:
  virtual ~Executable() = default;

  // Runs the graph `repeats` times (at least once), feeding the state back, and gives the last results. `arguments` are
  // by replica. A state buffer is consumed if this is its only handle, and otherwise copied and left as it is.
  // One thread calls this at a time. If the graph holds a While and that thread is in an InterruptScope, this waits for
  // the run to end, or throws Interrupted.
  virtual Launch run(std::vector<Buffers> arguments, std::int64_t repeats) = 0;
  // One repeat, waited for. A backend that needs no future for it saves an eager operation a microsecond.
  virtual std::vector<Buffers> run_to_end(std::vector<Buffers> arguments) {
    Launch launch = run(std::move(arguments), 1);
    launch.done.get();
    return std::move(launch.results);
  }
  virtual const Statistics& statistics() const = 0;
  // How many repeats must be queued behind a run if the device is to stay busy while its caller waits for that run.
  virtual std::int64_t repeats_ahead() const { return 1; }
};

// All methods are thread-safe. A backend outlives its buffers and executables.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::vector<DeviceDescription> devices() const = 0;
  // What runs the devices, for a bug report. Empty if that is Kerata itself.
  virtual std::string software() const { return {}; }

  // Returns at once; the buffer is the transfer's future.
  virtual Buffer upload(const Array& array, int device) = 0;
  virtual std::future<Array> download(const Buffer& buffer) = 0;
  // The same, waited for.
  virtual Array read(const Buffer& buffer) { return download(buffer).get(); }
  // Takes a simplified graph. Throws an InputError with both sizes, a DoesNotFit if it can, if the device is too small.
  virtual std::unique_ptr<Executable> compile(const graph::Graph& graph, const CompileOptions& options) = 0;
  // How long the device stands idle each time that its caller waits for all that it was given.
  virtual double round_trip_seconds() const { return 0; }
};

}  // namespace kerata::backends
