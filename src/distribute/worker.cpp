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
  constexpr int kSecondsAWeek = 7 * 24 * 60 * 60;
  if (options.client_timeout_seconds < 1 || options.client_timeout_seconds > kSecondsAWeek) {
    reject("a client's timeout must be from 1 to {} seconds, found {}", kSecondsAWeek, options.client_timeout_seconds);
  }
  const ClusterResolver resolver(options.device == "auto" ? "local" : options.device);
  server_ = backends::remote::load_module().serve(Placement::of_type(resolver.type()).backend(),
                                                  {options.listen, options.credentials, options.memory_limit,
                                                   std::chrono::seconds(options.client_timeout_seconds)});
}

Worker::~Worker() = default;

std::string Worker::address() const { return server_->address(); }

std::filesystem::path Worker::client_credentials() const { return server_->client_credentials(); }

}  // namespace kerata
