#include "backends/remote/client/remote_backend.h"

#include <algorithm>
#include <cmath>

#include "backends/remote/client/connection.h"
#include "backends/remote/client/refusal.h"
#include "backends/remote/protocol/graph_codec.h"
#include "core/environment.h"
#include "core/format.h"
#include "graph/transform.h"
#include "kerata/interrupt.h"

namespace kerata::backends::remote {
namespace {

// Once a small result has been read, as the sums of the metrics are, each later run sends that result unasked.
// Reading it then costs no round trip of its own.
constexpr std::int64_t kMostBytesReadAhead = 4096;
using WasRead = std::shared_ptr<std::atomic<bool>>;

void expect_reply(bool expected) {
  if (!expected) throw Error("it sent a reply of the wrong kind");
}

struct RemoteBuffer final : DeviceBuffer {
  RemoteBuffer(Connection& connection, std::uint64_t handle, graph::Type type)
      : connection(connection), handle(handle), type(std::move(type)) {}
  ~RemoteBuffer() override {
    if (!released) connection.free(handle);
  }

  std::future<Array> fetch() const {
    Array array = Array::uninitialized(type.shape, type.dtype);
    const std::span<std::byte> all = array.mutable_bytes();
    wire::Request request;
    request.set_download(handle);
    return connection.ask<Array>(std::move(request),
                                 [array = std::move(array), rest = all](const wire::Reply& reply) mutable {
                                   expect_reply(reply.has_chunk());
                                   rest = decode_chunk(reply.chunk(), rest);
                                   return rest.empty() ? std::optional(std::move(array)) : std::nullopt;
                                 });
  }

  Connection& connection;
  std::uint64_t handle;
  graph::Type type;
  bool released = false;  // By a run, which took it over.
  WasRead was_read;       // Shared by the small results in the same place of every run.
  std::shared_future<Array> read_ahead;
};

RemoteBuffer& buffer_of(const Connection& connection, const Buffer& buffer) {
  auto* remote = dynamic_cast<RemoteBuffer*>(buffer.get());
  if (remote == nullptr || &remote->connection != &connection) reject("the buffer is not on this worker");
  return *remote;
}

class RemoteExecutable final : public Executable {
 public:
  RemoteExecutable(Connection& connection, const graph::Graph& graph, const CompileOptions& options)
      : connection_(connection),
        handle_(connection.new_handles()),
        parameters_(graph.parameters.size()),
        may_never_end_(may_never_end(graph)) {
    wire::Request request;
    wire::Compile& compile = *request.mutable_compile();
    compile.set_executable(handle_);
    compile.set_graph(encode_graph(graph));
    compile.mutable_devices()->Add(options.devices.begin(), options.devices.end());
    compile.set_state(options.state);
    compile.set_repeatable(options.repeatable);
    compile.set_bfloat16(options.precision == Precision::BF16);
    if (const std::size_t bytes = request.ByteSizeLong(); bytes > kMostMessageBytes) {
      reject("the graph is {}, and a worker takes {}", format_bytes(bytes), format_bytes(kMostMessageBytes));
    }
    const auto replicas = static_cast<int>(options.devices.size());
    const auto read = [replicas](const wire::Reply& reply) {
      expect_reply(reply.has_statistics());
      const wire::Statistics& found = reply.statistics();
      return Statistics{replicas, found.flops(), found.bytes_accessed(), found.peak_memory_bytes(), found.from_cache()};
    };
    statistics_ = connection.ask<Statistics>(std::move(request), read).get();

    results_.resize(replicas);
    for (std::vector<Result>& results : results_) {
      for (const graph::Value& result : graph.results) {
        const bool is_small = result->type.bytes() <= kMostBytesReadAhead;
        results.push_back({result->type, is_small ? std::make_shared<std::atomic<bool>>() : nullptr});
      }
    }
  }
  ~RemoteExecutable() override { connection_.free(handle_); }

  Launch run(std::vector<Buffers> arguments, std::int64_t repeats) override {
    wire::Request request = describe_run(arguments, repeats);
    const std::uint64_t first_result = request.run().first_result();
    std::uint64_t handle = first_result;
    const auto read = [pace = seconds_a_repeat_, repeats](const wire::Reply& reply) {
      expect_reply(reply.has_done());
      *pace = reply.done().seconds() / static_cast<double>(repeats);
      return true;
    };
    const std::shared_future<bool> done = connection_.ask<bool>(std::move(request), read);

    Launch launch{{}, std::async(std::launch::deferred, [done] { done.get(); })};
    for (const std::vector<Result>& results : results_) {
      Buffers& buffers = launch.results.emplace_back();
      for (const auto& [type, was_read] : results) {
        const auto buffer = std::make_shared<RemoteBuffer>(connection_, handle++, type);
        buffer->was_read = was_read;
        if (was_read && *was_read) buffer->read_ahead = buffer->fetch();
        buffers.push_back(buffer);
      }
    }
    if (may_never_end_ && InterruptScope::is_open()) wait_or_interrupt(done, first_result);
    return launch;
  }

  const Statistics& statistics() const override { return statistics_; }

  // Two round trips' worth, since both the line and the pace vary.
  std::int64_t repeats_ahead() const override {
    const double pace = *seconds_a_repeat_;
    if (!(pace > 0)) return 1;
    return static_cast<std::int64_t>(std::clamp(std::ceil(2 * connection_.round_trip_seconds() / pace), 1.0, 1e9));
  }

 private:
  struct Result {
    graph::Type type;
    WasRead was_read;
  };

  void wait_or_interrupt(const std::shared_future<bool>& done, std::uint64_t first_result) const try {
    do {
      InterruptScope::check();
    } while (done.wait_for(std::chrono::milliseconds(10)) == std::future_status::timeout);
  } catch (...) {
    wire::Request request;
    request.set_interrupt(first_result);
    connection_.tell(std::move(request));
    throw;
  }

  wire::Request describe_run(const std::vector<Buffers>& arguments, std::int64_t repeats) const {
    if (arguments.size() != results_.size() ||
        std::ranges::any_of(arguments, [&](const Buffers& list) { return list.size() != parameters_; })) {
      reject("the program takes {} arguments on each of {} replicas", parameters_, results_.size());
    }
    wire::Request request;
    wire::Run& run = *request.mutable_run();
    run.set_executable(handle_);
    run.set_repeats(repeats);
    run.set_first_result(connection_.new_handles(results_.size() * results_.front().size()));
    std::vector<RemoteBuffer*> last_uses;
    for (const Buffers& list : arguments) {
      for (const Buffer& argument : list) {
        RemoteBuffer& buffer = buffer_of(connection_, argument);
        run.add_arguments(buffer.handle);
        if (argument.use_count() == 1) last_uses.push_back(&buffer);
      }
    }
    for (RemoteBuffer* buffer : last_uses) {
      run.add_released(buffer->handle);
      buffer->released = true;
    }
    return request;
  }

  Connection& connection_;
  std::uint64_t handle_;
  std::size_t parameters_;
  bool may_never_end_;
  Statistics statistics_;
  std::vector<std::vector<Result>> results_;  // By replica.
  std::shared_ptr<std::atomic<double>> seconds_a_repeat_ = std::make_shared<std::atomic<double>>();
};

class RemoteBackend final : public Client {
 public:
  RemoteBackend(const Address& address, const Credentials& credentials) : connection_(address, credentials) {}

  std::vector<DeviceDescription> devices() const override {
    std::vector<DeviceDescription> all;
    for (const wire::Welcome::Device& device : connection_.welcome().devices()) {
      all.push_back({device.type(), device.kind(), device.memory_bytes()});
    }
    return all;
  }

  Buffer upload(const Array& array, int device) override {
    const graph::Type type{array.dtype(), array.shape()};
    const std::uint64_t handle = connection_.new_handles();
    wire::Request request;
    request.mutable_upload()->set_buffer(handle);
    request.mutable_upload()->set_device(device);
    encode_type(type, *request.mutable_upload()->mutable_type());
    decode_type(request.upload().type());  // An error now is better than an ended session.
    array.bytes();                         // A quotient is worked out on this thread, where it may throw.
    connection_.tell(std::move(request), array);
    return std::make_shared<RemoteBuffer>(connection_, handle, type);
  }

  std::future<Array> download(const Buffer& buffer) override {
    const RemoteBuffer& source = buffer_of(connection_, buffer);
    if (source.was_read) *source.was_read = true;
    if (!source.read_ahead.valid()) return source.fetch();
    return std::async(std::launch::deferred, [array = source.read_ahead] { return array.get(); });
  }

  std::unique_ptr<Executable> compile(const graph::Graph& graph, const CompileOptions& options) override {
    if (!options.topology.empty()) reject("a worker cannot compile for the topology '{}'", options.topology);
    return std::make_unique<RemoteExecutable>(connection_, graph, options);
  }

  double round_trip_seconds() const override { return connection_.round_trip_seconds(); }
  bool is_lost() const override { return connection_.is_lost(); }

 private:
  Connection connection_;
};

// Those that KERATA_CREDENTIALS names, then those of this user's own workers.
std::vector<Credentials> credentials_at_hand() {
  std::vector<Credentials> all;
  if (const std::string file = environment_variable("KERATA_CREDENTIALS"); !file.empty()) {
    all.push_back(with_context("KERATA_CREDENTIALS", [&] { return read_credentials(file); }));
  }
  const std::filesystem::path own = own_credentials_folder() / kWorkerFile;
  if (std::error_code ignored; own.is_absolute() && std::filesystem::exists(own, ignored)) {
    all.push_back(read_credentials(own));
  }
  if (all.empty()) all.push_back(make_credentials());  // They fit no worker, but trying shows what is at the address.
  return all;
}

}  // namespace

std::unique_ptr<Client> make_remote_backend(std::string_view address) {
  const Address parsed(address);
  const std::vector<Credentials> all = credentials_at_hand();
  for (const Credentials& credentials : all) {
    try {
      return std::make_unique<RemoteBackend>(parsed, credentials);
    } catch (const UnknownCertificate&) {
      continue;
    }
  }
  reject(
      "{} is not one of this user's workers{}. Set KERATA_CREDENTIALS to a copy of the client.pem that `kerata serve` "
      "names when it starts",
      parsed.url(),
      environment_variable("KERATA_CREDENTIALS").empty() ? "" : ", and not the one that KERATA_CREDENTIALS is for");
}

}  // namespace kerata::backends::remote
