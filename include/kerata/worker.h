#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

namespace kerata {

namespace backends::remote {
class Server;
}

struct WorkerOptions {
  /// "cpu", "xla-cpu", "gpu" or "tpu"; or "auto", which is this machine's TPU, else its GPUs, else its CPU.
  std::string device = "auto";
  /// "HOST" or "HOST:PORT". Port 0 is any that is free.
  std::string listen = "127.0.0.1:8470";
  /// A folder for the token and the TLS certificate, which are made if they are not there. By default it is
  /// `~/.local/state/kerata/worker`, where this user's clients find them. Any other client needs a copy of the
  /// folder's `client.pem`, named by KERATA_CREDENTIALS.
  std::filesystem::path credentials{};
  /// The bytes that one client may hold, on all the devices together. With 0, one client may take them all.
  std::uint64_t memory_limit = 0;
  /// How long a client that is suspended or cut off keeps what it holds, from 1 second to a week.
  int client_timeout_seconds = 600;
};

/// While it lives, it offers this machine's devices to programs that use `ClusterResolver("grpc://HOST:PORT")`.
class Worker {
 public:
  explicit Worker(const WorkerOptions& options = {});
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  /// Drops the clients, and waits for the runs that have started.
  ~Worker();

  /// Such as "grpc://127.0.0.1:8470".
  std::string address() const;
  /// The `client.pem` that lets another user or host in.
  std::filesystem::path client_credentials() const;

 private:
  std::unique_ptr<backends::remote::Server> server_;
};

}  // namespace kerata
