#include "backends/pjrt/runtime/program.h"
#include "backends/pjrt/topology.h"
#include "core/format.h"

namespace kerata::backends::pjrt {
namespace {

[[noreturn]] void reject_running() { reject("a topology is only compiled for: nothing runs without its devices"); }

class TopologyExecutable final : public Executable {
 public:
  explicit TopologyExecutable(const Statistics& statistics) : statistics_(statistics) {}

  Launch run(std::vector<Buffers>, std::int64_t) override { reject_running(); }
  const Statistics& statistics() const override { return statistics_; }

 private:
  Statistics statistics_;
};

Owned<PJRT_TopologyDescription> describe_topology(const Plugin& plugin, const Topology& topology) {
  const std::string config = topology.card != nullptr ? topology.card->target_config() : "";
  const std::vector<std::int64_t>& chips = topology.chips;
  std::vector<PJRT_NamedValue> options;
  if (topology.card != nullptr) {
    options = {named_value("topology", std::string_view(topology.name)),
               named_value("target_config", std::string_view(config))};
  } else if (chips[0] * chips[1] * chips[2] < 4) {  // libtpu takes a host to have 2x2 chips, and refuses a part of one.
    options = {named_value("chips_per_host_bounds", chips)};
  }
  if (topology.megacore) options.push_back(named_value("chip_config_name", std::string_view("megacore")));
  try {
    return plugin.own(KERATA_PJRT_CALL(plugin, TopologyDescription_Create, .topology_name = topology.name.data(),
                                       .topology_name_size = topology.name.size(), .create_options = options.data(),
                                       .num_options = options.size())
                          .topology);
  } catch (const Error& error) {
    reject("cannot compile for the topology {}: {}", topology.name, error.what());
  }
}

std::vector<int> core_ids(const Plugin& plugin, const PJRT_TopologyDescription* topology) {
  const auto cores = KERATA_PJRT_CALL(plugin, TopologyDescription_GetDeviceDescriptions, .topology = topology);
  std::vector<int> ids;
  for (PJRT_DeviceDescription* core : std::span(cores.descriptions, cores.num_descriptions)) {
    ids.push_back(KERATA_PJRT_CALL(plugin, DeviceDescription_Id, .device_description = core).id);
  }
  return ids;
}

class TopologyCompiler final : public Backend {
 public:
  std::vector<DeviceDescription> devices() const override { return {}; }
  Buffer upload(const Array&, int) override { reject_running(); }
  std::future<Array> download(const Buffer&) override { reject_running(); }

  std::unique_ptr<Executable> compile(const graph::Graph& graph, const CompileOptions& options) override {
    const Topology topology = parse_topology(options.topology);
    const Plugin& plugin = Plugin::load(topology.platform);
    const Owned<PJRT_TopologyDescription> description = describe_topology(plugin, topology);
    const std::vector<int> ids = core_ids(plugin, description.get());
    if (std::ssize(ids) != topology.cores) {
      reject("the plugin finds {} cores in {}, and Kerata {}", ids.size(), options.topology, topology.cores);
    }
    Program program(graph, options, topology.platform, ids);
    const PJRT_Program view = program.view();
    const Owned<PJRT_Executable> executable = plugin.own(
        KERATA_PJRT_CALL(plugin, Compile, .topology = description.get(), .program = &view,
                         .compile_options = program.options.data(), .compile_options_size = program.options.size())
            .executable);
    const Statistics statistics = read_statistics(plugin, executable.get(), topology.cores);
    if (topology.card != nullptr) expect_room(statistics, topology.card->memory_bytes, topology.card->name);
    return std::make_unique<TopologyExecutable>(statistics);
  }
};

}  // namespace

std::shared_ptr<Backend> make_topology_compiler() { return std::make_shared<TopologyCompiler>(); }

}  // namespace kerata::backends::pjrt
