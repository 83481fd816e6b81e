#include "backends/remote/server/session.h"

#include <set>

#include "backends/remote/protocol/graph_codec.h"
#include "backends/remote/server/depth_limits.h"
#include "core/memory.h"
#include "core/stored_arrays.h"
#include "graph/state.h"
#include "graph/transform.h"

namespace kerata::backends::remote {
namespace {

constexpr std::size_t kMostHandles = 1 << 20;
// Allowances for what keeping a buffer or a program takes, beside the arrays.
constexpr std::uint64_t kBytesABuffer = 512;
constexpr std::uint64_t kBytesAGraphByte = 16;
// Two bytes of a message can be a node, which takes about 128 once it is parsed.
constexpr std::uint64_t kBytesAGraphByteWhileCompiling = 64;

// Devices that are the host's own cores share its memory with each other, and with the worker itself.
std::uint64_t memory_to_offer(const std::vector<DeviceDescription>& devices) {
  std::uint64_t sum = 0;
  for (const DeviceDescription& device : devices) sum += device.memory_bytes;
  return sum == 0 || devices[0].type.ends_with("CPU") ? memory_limit() / 5 * 4 : sum;
}

}  // namespace

Host::Host(Backend& backend, std::uint64_t client_limit)
    : backend(backend),
      devices(backend.devices()),
      memory(memory_to_offer(devices)),
      client_limit(client_limit == 0 ? memory.limit() : std::min(client_limit, memory.limit())) {}

wire::Reply Session::welcome() const {
  wire::Reply reply;
  reply.mutable_welcome()->set_bytes_in_use(host_.memory.used());
  for (const DeviceDescription& device : host_.devices) {
    wire::Welcome::Device& offered = *reply.mutable_welcome()->add_devices();
    offered.set_type(device.type);
    offered.set_kind(device.kind);
    offered.set_memory_bytes(memory_.limit() / host_.devices.size());
  }
  return reply;
}

std::optional<Answer> Session::handle(const wire::Request& request) {
  if (request.has_chunk() != arriving_.has_value()) {
    reject("an upload, and nothing else, must be followed by its chunks");
  }
  switch (request.kind_case()) {
    case wire::Request::kUpload: start_upload(request.upload()); break;
    case wire::Request::kChunk: continue_upload(request.chunk()); break;
    case wire::Request::kDownload: return download(request.download());
    case wire::Request::kCompile: return compile(request.compile());
    case wire::Request::kRun: return run(request.run());
    case wire::Request::kFree:
      for (const std::uint64_t handle : request.free().handles()) held_.erase(handle);
      break;
    case wire::Request::kInterrupt: break;  // Its run is over.
    default: reject("a request is of no known kind, or is a second greeting");
  }
  return std::nullopt;
}

template <class Kind>
Kind& Session::find(std::uint64_t handle) {
  if (const auto found = held_.find(handle); found != held_.end()) {
    if (auto* failure = std::get_if<std::exception_ptr>(&found->second)) std::rethrow_exception(*failure);
    if (auto* held = std::get_if<Kind>(&found->second)) return *held;
  }
  reject("this session has no {} {}", std::is_same_v<Kind, HeldBuffer> ? "buffer" : "executable", handle);
}

void Session::expect_unused(std::uint64_t first, std::uint64_t count) const {
  if (held_.size() + count > kMostHandles) reject("a session may hold {} buffers and executables", kMostHandles);
  for (std::uint64_t i = 0; i < count; ++i) {
    if (held_.contains(first + i)) reject("handle {} is in use", first + i);
  }
}

void Session::expect_device(int device) const {
  if (device < 0 || device >= std::ssize(host_.devices)) {
    reject("there is no device {}: the worker has {}", device, host_.devices.size());
  }
}

void Session::start_upload(const wire::Upload& upload) {
  expect_unused(upload.buffer(), 1);
  const graph::Type type = decode_type(upload.type());
  arriving_ = {upload.buffer(), static_cast<std::uint64_t>(type.bytes())};
  try {
    expect_device(upload.device());
    Budget::Share share = memory_.take(type.bytes() + kBytesABuffer, "an array");
    arriving_->array = Array::uninitialized(type.shape, type.dtype);
    held_.emplace(upload.buffer(), HeldBuffer{std::move(share), nullptr, type, upload.device()});
  } catch (const Error&) {
    held_.emplace(upload.buffer(), std::current_exception());
  }
}

void Session::continue_upload(const wire::Chunk& chunk) {
  auto& [handle, bytes_left, array] = *arriving_;
  if (array.defined()) decode_chunk(chunk, array.mutable_bytes().last(bytes_left));
  bytes_left -= chunk_size(chunk, bytes_left);
  if (bytes_left > 0) return;
  try {
    auto& held = find<HeldBuffer>(handle);
    check_elements(array);
    held.buffer = host_.backend.upload(array, held.device);
  } catch (const Error&) {
    held_[handle] = std::current_exception();
  }
  arriving_.reset();
}

Answer Session::download(std::uint64_t handle) try {
  const auto& held = find<HeldBuffer>(handle);
  return StartedDownload{host_.backend.download(held.buffer), static_cast<std::uint64_t>(held.type.bytes())};
} catch (const std::exception&) {
  return failure_reply(std::current_exception());
}

CompileOptions Session::check_options(const wire::Compile& request, const graph::Graph& graph) const {
  const std::vector<int> devices(request.devices().begin(), request.devices().end());
  for (const int device : devices) expect_device(device);
  if (devices.empty() || std::set(devices.begin(), devices.end()).size() != devices.size()) {
    reject("a program needs one device or more, and none twice");
  }
  graph::check_state(graph, request.state());
  return {.devices = devices,
          .state = request.state(),
          .repeatable = request.repeatable(),
          .precision = request.bfloat16() ? Precision::BF16 : Precision::F32};
}

Answer Session::compile(const wire::Compile& request) {
  expect_unused(request.executable(), 1);
  try {
    HeldExecutable program{.share = memory_.take(request.graph().size() * kBytesAGraphByteWhileCompiling, "the graph")};
    // Backends count on a simplified graph, and the client's word is not enough.
    const graph::Graph graph = graph::simplify(decode_graph(request.graph(), memory_.limit()));
    check_depth(graph);
    program.options = check_options(request, graph);
    program.executable = host_.backend.compile(graph, program.options);

    // The peak includes the arguments and the results, which count as buffers of their own.
    std::uint64_t buffer_bytes = 0;
    for (const graph::Value& parameter : graph.parameters) {
      program.parameters.push_back(parameter->type);
      buffer_bytes += parameter->type.bytes();
    }
    for (const graph::Value& result : graph.results) {
      program.results.push_back(result->type);
      if (std::ssize(program.results) > program.options.state) buffer_bytes += result->type.bytes();
    }
    const Statistics& statistics = program.executable->statistics();
    const std::uint64_t peak = std::max(statistics.peak_memory_bytes, buffer_bytes);
    const std::uint64_t replicas = program.options.devices.size();
    if (peak > memory_.limit() / replicas) {
      reject("it does not fit the worker: it needs {}, and a client may use {}. Use a smaller batch or model",
             format_bytes(peak * replicas), format_bytes(memory_.limit()));
    }
    const std::uint64_t code_bytes = request.graph().size() * kBytesAGraphByte;
    program.share = {};
    program.share = memory_.take((peak - buffer_bytes) * replicas + code_bytes, "the program");

    wire::Reply reply;
    reply.mutable_statistics()->set_flops(statistics.flops);
    reply.mutable_statistics()->set_bytes_accessed(statistics.bytes_accessed);
    reply.mutable_statistics()->set_peak_memory_bytes(statistics.peak_memory_bytes);
    reply.mutable_statistics()->set_from_cache(statistics.from_cache);
    held_.emplace(request.executable(), std::move(program));
    return reply;
  } catch (const std::exception&) {
    return failure_reply(std::current_exception());
  }
}

std::vector<Buffers> Session::check_arguments(const wire::Run& request, const HeldExecutable& program) {
  const std::int64_t most_repeats = program.options.repeatable ? INT32_MAX : 1;
  if (request.repeats() < 1 || request.repeats() > most_repeats) {
    reject("the program runs 1 to {} times, not {}", most_repeats, request.repeats());
  }
  const std::size_t count = program.parameters.size() * program.options.devices.size();
  if (std::cmp_not_equal(request.arguments_size(), count)) {
    reject("the program takes {} arguments, but {} were given", count, request.arguments_size());
  }
  std::vector<Buffers> arguments;
  auto handle = request.arguments().begin();
  for (const int device : program.options.devices) {
    Buffers& list = arguments.emplace_back();
    for (const graph::Type& type : program.parameters) {
      const auto& held = find<HeldBuffer>(*handle++);
      if (held.type != type || held.device != device) {
        reject("argument {} must be {} on device {}, but is {} on device {}", list.size(), type, device, held.type,
               held.device);
      }
      list.push_back(held.buffer);
    }
  }
  return arguments;
}

StartedRun Session::launch(const wire::Run& request, const HeldExecutable& program, std::vector<Buffers> arguments) {
  // A released argument that is not state lives on beside the results, so it counts until they have been counted.
  std::vector<Budget::Share> in_use;
  const std::set<std::uint64_t> released(request.released().begin(), request.released().end());
  for (int i = 0; i < request.arguments_size(); ++i) {
    const bool is_state = std::cmp_less(i % program.parameters.size(), program.options.state);
    const std::uint64_t handle = request.arguments(i);
    if (!is_state && released.contains(handle)) in_use.push_back(std::move(find<HeldBuffer>(handle).share));
  }
  for (const std::uint64_t handle : released) held_.erase(handle);

  std::vector<HeldBuffer> results;
  for (const int device : program.options.devices) {
    for (const graph::Type& type : program.results) {
      results.push_back({memory_.take(type.bytes() + kBytesABuffer, "a result"), nullptr, type, device});
    }
  }
  const auto start = std::chrono::steady_clock::now();
  Launch started = program.executable->run(std::move(arguments), request.repeats());
  for (std::size_t i = 0; i < results.size(); ++i) {
    results[i].buffer = std::move(started.results[i / program.results.size()][i % program.results.size()]);
    held_.emplace(request.first_result() + i, std::move(results[i]));
  }
  return {std::move(started.done), start};
}

Answer Session::run(const wire::Run& request) {
  const auto& program = find<HeldExecutable>(request.executable());
  const std::size_t results = program.results.size() * program.options.devices.size();
  expect_unused(request.first_result(), results);
  const std::set<std::uint64_t> given(request.arguments().begin(), request.arguments().end());
  for (const std::uint64_t handle : request.released()) {
    if (!given.contains(handle) || handle == request.executable()) reject("a run may release only its arguments");
  }
  try {
    return launch(request, program, check_arguments(request, program));
  } catch (const std::exception&) {
    for (const std::uint64_t handle : request.released()) held_.erase(handle);
    for (std::size_t i = 0; i < results; ++i) held_[request.first_result() + i] = std::current_exception();
    return failure_reply(std::current_exception());
  }
}

}  // namespace kerata::backends::remote
