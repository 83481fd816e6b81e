#include "backends/remote/server/server.h"

#include <absl/cleanup/cleanup.h>
#include <malloc.h>

#include <atomic>

#include "backends/remote/protocol/address.h"
#include "backends/remote/protocol/credentials.h"
#include "backends/remote/server/pipeline.h"
#include "worker.grpc.pb.h"

namespace kerata::backends::remote {
namespace {

constexpr int kMostClients = 64;
constexpr int kMostThreads = 4 * kMostClients;  // The others turn callers away.

class WorkerServer final : public Server, wire::Worker::Service {
 public:
  WorkerServer(Backend& backend, const ServerOptions& options)
      : address_(options.listen), host_(backend, options.memory_limit) {
    std::shared_ptr<grpc::ServerCredentials> security = grpc::InsecureServerCredentials();
    if (!options.credentials.empty()) {
      credentials_ = open_worker_credentials(options.credentials);
      grpc::SslServerCredentialsOptions tls;
      tls.pem_key_cert_pairs.push_back({credentials_->key, credentials_->certificate});
      security = grpc::SslServerCredentials(tls);
    } else if (!address_.is_loopback()) {
      reject("other hosts could reach {}, so the worker needs a token and TLS: `--credentials FOLDER` makes both",
             address_.host);
    }

    grpc::EnableDefaultHealthCheckService(true);
    grpc::ServerBuilder builder;
    for (const auto& [name, value] : kChannelSettings) builder.AddChannelArgument(name, value);
    builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMostThreads));
    const std::string wanted = address_.host_and_port();
    builder.AddListeningPort(wanted, security, &address_.port);
    builder.RegisterService(this);
    server_ = builder.BuildAndStart();
    if (!server_) {
      reject("cannot listen on {}: the port is taken, or this host has no such address{}", wanted,
             credentials_ ? ", or worker.pem is damaged" : "");
    }
    server_->GetHealthCheckService()->SetServingStatus(wire::Worker::service_full_name(), true);
  }

  ~WorkerServer() override { server_->Shutdown(std::chrono::system_clock::now()); }

  std::string address() const override { return address_.url(); }

 private:
  grpc::Status Session(grpc::ServerContext* context, ServerStream* stream) override {
    if (!is_authorized(*context)) {
      warn("refused {}: its token is wrong", context->peer());
      return {grpc::UNAUTHENTICATED, "the token is wrong"};
    }
    const absl::Cleanup leave = [&] { --clients_; };
    if (++clients_ > kMostClients) return {grpc::RESOURCE_EXHAUSTED, fmt::format("it has {} clients", kMostClients)};
    const std::string peer = context->peer();
    log(LogLevel::Info, fmt::format("{} connected", peer));
    grpc::Status status;
    try {
      status = serve_client(host_, *context, *stream);
    } catch (const std::exception& error) {
      status = {grpc::RESOURCE_EXHAUSTED, fmt::format("it has no thread or memory to spare: {}", error.what())};
    }
#ifdef __GLIBC__
    malloc_trim(0);  // Or the system would not get the client's smaller arrays back.
#endif
    log(LogLevel::Info,
        status.ok() ? peer + " left" : fmt::format("{} was dropped: {:?}", peer, status.error_message()));
    return status;
  }

  bool is_authorized(const grpc::ServerContext& context) const {
    if (!credentials_) return true;
    const auto given = context.client_metadata().find("authorization");
    return given != context.client_metadata().end() &&
           credentials_->accepts({given->second.data(), given->second.size()});
  }

  Address address_;
  Host host_;
  std::optional<Credentials> credentials_;
  std::atomic<int> clients_ = 0;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

std::unique_ptr<Server> make_server(Backend& backend, const ServerOptions& options) {
#ifdef __GLIBC__
  // Left alone, malloc raises this with each large block freed, and each thread's heap then keeps up to 64 MB that
  // malloc_trim cannot reach.
  mallopt(M_MMAP_THRESHOLD, 3 << 19);
#endif
  return std::make_unique<WorkerServer>(backend, options);
}

}  // namespace kerata::backends::remote
