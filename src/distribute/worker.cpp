#include "kerata/worker.h"

#include "backends/remote/remote.h"
#include "core/format.h"
#include "kerata/strategy.h"
#include "tensor/cluster.h"

namespace kerata {

Worker::Worker(const WorkerOptions& options) {
  if (tensor::is_worker_address(options.device)) {
    reject("a worker offers its own machine's devices, not those of {}", options.device);
  }
  const ClusterResolver resolver(options.device == "auto" ? "local" : options.device);
  server_ = backends::remote::load_module().serve(Placement::of_type(resolver.type()).backend(),
                                                  {options.listen, options.credentials, options.memory_limit});
}

Worker::~Worker() = default;

std::string Worker::address() const { return server_->address(); }

}  // namespace kerata
