#include <fstream>

#include <algorithm>
#include "backends/pjrt/discovery.h"
#include "backends/pjrt/executable_cache.h"
#include "backends/pjrt/relaunching.h"
#include "backends/pjrt/runtime/host_loops.h"
#include "backends/pjrt/runtime/loaded_executable.h"
#include "backends/pjrt/runtime/program.h"
#include "backends/pjrt/tpu_slice.h"
#include "core/environment.h"
#include "core/file.h"
#include "core/format.h"
#include "graph/transform.h"

namespace kerata::backends::pjrt {
namespace {

// XLA's CPU code uses every instruction of the machine that compiled it, and a cache may be shared between machines.
std::string cpu_features() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with("flags") || line.starts_with("Features")) return line;
  }
  return {};
}

// Everything but the program that decides what the compiler makes.
std::string compiler_identity(const Client& client, Platform platform) {
  const Plugin& plugin = client.plugin();
  const auto version = KERATA_PJRT_CALL(plugin, Client_PlatformVersion, .client = client.handle());
  std::vector<std::string> parts{
      std::string(version.platform_version, version.platform_version_size),
      // Not every plugin's version string changes with its version.
      fmt::format("{} {}", plugin.api().pjrt_api_version.minor_version, std::filesystem::file_size(plugin.path())),
      environment_variable("XLA_FLAGS"), environment_variable("LIBTPU_INIT_ARGS"),
      platform == Platform::XlaCpu ? cpu_features() : ""};
  for (const DeviceDescription& device : client.devices()) parts.push_back(device.kind);
  return join(parts, "\n");
}

class PluginBackend final : public Backend {
 public:
  PluginBackend(Platform platform, Hosts* hosts)
      : platform_(platform),
        client_(platform, hosts),
        identity_(compiler_identity(client_, platform)),
        cache_(cache_folder() / "programs") {}

  std::vector<DeviceDescription> devices() const override { return client_.devices(); }
  std::string software() const override {
    const auto version = KERATA_PJRT_CALL(plugin(), Client_PlatformVersion, .client = client_.handle());
    std::string text(version.platform_version, version.platform_version_size);
    std::ranges::replace(text, '\n', ' ');
    return fmt::format("{}, PJRT 0.{}, {}", plugin().path().filename().string(),
                       plugin().api().pjrt_api_version.minor_version, text);
  }
  Buffer upload(const Array& array, int device) override { return client_.upload(array, device); }
  std::future<Array> download(const Buffer& buffer) override { return client_.download(buffer); }

  std::unique_ptr<Executable> compile(const graph::Graph& graph, const CompileOptions& options) override {
    if (!options.topology.empty()) reject("a device takes no topology, such as {}", options.topology);
    if (options.collectives != nullptr &&
        contains(graph, [](const graph::Node& node) { return node.op == graph::Op::While && communicates(node); })) {
      reject(
          "a while_loop cannot sum over replicas on several hosts, which might not all go round as often; use scan or "
          "fori_loop");
    }
    if (!may_never_end(graph) || options.collectives != nullptr) {
      if (platform_ != Platform::Gpu || !options.repeatable) return compile_whole(graph, options);
      CompileOptions once = options;
      once.repeatable = false;
      return relaunching(compile_whole(graph, once), options.state);
    }
    auto driven = compile_with_host_loops(*this, std::bind_front(&PluginBackend::compile_whole, this), graph, options);
    expect_fit(driven->statistics(), client_.devices().at(options.devices.at(0)));
    return driven;
  }

 private:
  const Plugin& plugin() const { return client_.plugin(); }

  // The plugin's own, by replica. They follow neither the hosts' order nor each other.
  std::vector<int> device_ids(const CompileOptions& options) const {
    std::vector<int> own;
    own.reserve(options.devices.size());
    for (const int device : options.devices) own.push_back(client_.device_id(device));
    if (options.collectives == nullptr) return own;
    exchange(*options.collectives, "compiling", 0);
    std::vector<int> all(own.size() * options.collectives->size());
    options.collectives->gather(std::as_bytes(std::span(own)), std::as_writable_bytes(std::span(all)));
    return all;
  }

  // Hosts compile together or not at all, since a GPU's compiler shares its tuning out among them.
  static bool all_have_it(Collectives& hosts, const Program& program, bool is_cached) {
    const auto hash = static_cast<std::int64_t>(std::hash<std::string>()(program.stablehlo));
    if (!all_equal(exchange(hosts, "compiling", hash)))
      reject("the hosts disagree on the computation; all need the same model and options");
    return std::ranges::min(exchange(hosts, "compiling", is_cached ? 1 : 0)) == 1;
  }

  std::unique_ptr<Executable> compile_whole(const graph::Graph& graph, const CompileOptions& options) {
    const std::vector<int> ids = device_ids(options);
    Program program(graph, options, platform_, ids);
    const std::string key = join({identity_, program.options, program.stablehlo}, "\n");

    Owned<PJRT_LoadedExecutable> loaded = load_cached(key);
    if (options.collectives != nullptr && !all_have_it(*options.collectives, program, loaded != nullptr))
      loaded.reset();
    const bool from_cache = loaded != nullptr;
    if (!from_cache) loaded = build(program);
    const Owned<PJRT_Executable> executable = plugin().own(
        KERATA_PJRT_CALL(plugin(), LoadedExecutable_GetExecutable, .loaded_executable = loaded.get()).executable);
    Statistics statistics = read_statistics(plugin(), executable.get(), static_cast<int>(ids.size()));
    statistics.from_cache = from_cache;
    expect_fit(statistics, client_.devices()[options.devices.at(0)]);
    if (!from_cache) store(key, executable.get());
    return std::make_unique<LoadedExecutable>(client_, std::move(loaded), graph, options, statistics);
  }

  Owned<PJRT_LoadedExecutable> build(Program& program) const {
    const PJRT_Program view = program.view();
    return plugin().own(KERATA_PJRT_CALL(plugin(), Client_Compile, .client = client_.handle(), .program = &view,
                                         .compile_options = program.options.data(),
                                         .compile_options_size = program.options.size())
                            .executable);
  }

  Owned<PJRT_LoadedExecutable> load_cached(const std::string& key) const {
    const std::optional<std::string> bytes = cache_.find(key);
    if (!bytes) return nullptr;
    try {
      return plugin().own(KERATA_PJRT_CALL(plugin(), Executable_DeserializeAndLoad, .client = client_.handle(),
                                           .serialized_executable = bytes->data(),
                                           .serialized_executable_size = bytes->size())
                              .loaded_executable);
    } catch (const Error& error) {
      warn("a cached program does not load, and is compiled again: {}", error.what());
      return nullptr;
    }
  }

  void store(const std::string& key, const PJRT_Executable* executable) {
    try {
      const auto saved = KERATA_PJRT_CALL(plugin(), Executable_Serialize, .executable = executable);
      const std::unique_ptr<PJRT_SerializedExecutable, void (*)(PJRT_SerializedExecutable*)> owner(
          saved.serialized_executable, saved.serialized_executable_deleter);
      cache_.store(key, {saved.serialized_bytes, saved.serialized_bytes_size});
    } catch (const Error& error) {
      warn("a compiled program cannot be cached: {}", error.what());
    }
  }

  void expect_fit(const Statistics& statistics, const DeviceDescription& device) const {
    // XLA's CPU devices share the machine's memory.
    expect_room(statistics, device.memory_bytes / (platform_ == Platform::XlaCpu ? statistics.replicas : 1),
                device.type);
  }

  Platform platform_;
  Client client_;
  std::string identity_;
  ExecutableCache cache_;
};

}  // namespace

std::shared_ptr<Backend> make_pjrt_backend(Platform platform, Hosts* hosts) {
  require_hardware(platform);
  if (platform == Platform::Tpu && hosts == nullptr) require_one_tpu_host("/");
  return std::make_shared<PluginBackend>(platform, hosts);
}

}  // namespace kerata::backends::pjrt
