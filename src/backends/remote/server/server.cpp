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
constexpr int kMillisecondsBetweenPings = 2000;

std::filesystem::path credentials_folder(const ServerOptions& options) {
  std::filesystem::path folder = options.credentials.empty() ? own_credentials_folder() : options.credentials;
  if (folder.empty()) reject("the worker has no place for its token: set HOME, or give `--credentials FOLDER`");
  return folder;
}

class WorkerServer final : public Server, wire::Worker::Service {
 public:
  WorkerServer(Backend& backend, const ServerOptions& options)
      : address_(options.listen),
        host_(backend, options.memory_limit),
        folder_(credentials_folder(options)),
        credentials_(with_context("the worker's --credentials", [&] { return open_worker_credentials(folder_); })) {
    grpc::SslServerCredentialsOptions tls;
    tls.pem_key_cert_pairs.push_back({credentials_.key, credentials_.certificate});

    grpc::EnableDefaultHealthCheckService(true);
    grpc::ServerBuilder builder;
    for (const auto& [name, value] : kChannelSettings) builder.AddChannelArgument(name, value);
    // gRPC's own threads answer the pings, so a client that is merely busy is never silent.
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kMillisecondsBetweenPings);
    const auto timeout = static_cast<int>(std::chrono::milliseconds(options.client_timeout).count());
    for (const char* name : kSilenceLimits) builder.AddChannelArgument(name, timeout);
    builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMostThreads));
    const std::string wanted = address_.host_and_port();
    builder.AddListeningPort(wanted, grpc::SslServerCredentials(tls), &address_.port);
    builder.RegisterService(this);
    server_ = builder.BuildAndStart();
    if (!server_) {
      reject("cannot listen on {}: the port is taken, or this host has no such address, or {} is damaged", wanted,
             (folder_ / kWorkerFile).string());
    }
    server_->GetHealthCheckService()->SetServingStatus(wire::Worker::service_full_name(), true);
  }

  ~WorkerServer() override { server_->Shutdown(std::chrono::system_clock::now()); }

  std::string address() const override { return address_.url(); }
  std::filesystem::path client_credentials() const override { return folder_ / kClientFile; }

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
    const auto given = context.client_metadata().find("authorization");
    return given != context.client_metadata().end() &&
           credentials_.accepts({given->second.data(), given->second.size()});
  }

  Address address_;
  Host host_;
  std::filesystem::path folder_;
  Credentials credentials_;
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
