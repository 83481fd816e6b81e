#pragma once

#include <chrono>
#include <optional>
#include <unordered_map>
#include <variant>

#include "backends/backend.h"
#include "backends/remote/protocol/messages.h"
#include "backends/remote/server/budget.h"

namespace kerata::backends::remote {

// What all of a worker's sessions share.
struct Host {
  // With a `client_limit` of 0, one client may take all the memory.
  Host(Backend& backend, std::uint64_t client_limit);

  Backend& backend;
  std::vector<DeviceDescription> devices;
  Budget memory;
  std::uint64_t client_limit;
};

struct StartedRun {
  std::future<void> done;
  std::chrono::steady_clock::time_point start;
};

struct StartedDownload {
  std::future<Array> array;
  std::uint64_t bytes;
};

// A reply, or the work that will give it.
using Answer = std::variant<wire::Reply, StartedRun, StartedDownload>;

// One client's buffers and executables. It trusts nothing in a request.
class Session {
 public:
  explicit Session(Host& host) : host_(host), memory_(host.client_limit, &host.memory) {}

  wire::Reply welcome() const;
  // Work that cannot be done is answered by a failure. A request that breaks the protocol throws an InputError.
  std::optional<Answer> handle(const wire::Request& request);

 private:
  struct HeldBuffer {
    Budget::Share share;
    Buffer buffer;
    graph::Type type;
    int device;
  };
  struct HeldExecutable {
    Budget::Share share;
    std::unique_ptr<Executable> executable;
    std::vector<graph::Type> parameters, results;
    CompileOptions options;
  };
  // A buffer that could not be made holds the reason, for whatever uses it.
  using Held = std::variant<std::exception_ptr, HeldBuffer, HeldExecutable>;

  struct Arriving {
    std::uint64_t handle;
    std::uint64_t bytes_left;
    Array array{};  // Undefined if it was refused: its chunks are then dropped.
  };

  void start_upload(const wire::Upload& upload);
  void continue_upload(const wire::Chunk& chunk);
  Answer download(std::uint64_t handle);
  Answer compile(const wire::Compile& request);
  CompileOptions check_options(const wire::Compile& request, const graph::Graph& graph) const;
  Answer run(const wire::Run& request);
  std::vector<Buffers> check_arguments(const wire::Run& request, const HeldExecutable& program);
  StartedRun launch(const wire::Run& request, const HeldExecutable& program, std::vector<Buffers> arguments);

  template <class Kind>
  Kind& find(std::uint64_t handle);
  void expect_unused(std::uint64_t first, std::uint64_t count) const;
  void expect_device(int device) const;

  Host& host_;
  Budget memory_;
  std::unordered_map<std::uint64_t, Held> held_;
  std::optional<Arriving> arriving_;
};

}  // namespace kerata::backends::remote
