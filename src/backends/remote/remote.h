#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "backends/backend.h"
#include "core/module.h"

// Another host's devices, over gRPC. All but this header is a module, so only a program that uses it loads gRPC.
namespace kerata::backends::remote {

inline constexpr std::string_view kScheme = "grpc://";

// One connection to a worker, which has at least one device.
class Client : public Backend {
 public:
  // Once it is, all that the worker held for it is gone, and all that is asked of it fails.
  virtual bool is_lost() const = 0;
};

// kerata/worker.h describes these.
struct ServerOptions {
  std::string listen;
  std::filesystem::path credentials;
  std::uint64_t memory_limit = 0;
  std::chrono::seconds client_timeout{};
};

// Offers a backend's devices while it lives.
class Server {
 public:
  virtual ~Server() = default;
  virtual std::string address() const = 0;
  virtual std::filesystem::path client_credentials() const = 0;
};

struct Module {
  // "grpc://HOST:PORT", from text that may lack the scheme or the port.
  std::string (*full_address)(std::string_view text);
  // Throws an InputError that says what is there instead of a worker, or why it refuses.
  std::unique_ptr<Client> (*connect)(std::string_view address);
  std::unique_ptr<Server> (*serve)(Backend& backend, const ServerOptions& options);
};

inline const Module& load_module() {
  return *module_function<const Module*()>("remote", "kerata_remote_module", "gRPC")();
}

}  // namespace kerata::backends::remote
