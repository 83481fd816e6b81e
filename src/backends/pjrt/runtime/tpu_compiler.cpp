#include "backends/pjrt/runtime/program.h"
#include "backends/pjrt/topology.h"
#include "core/format.h"

namespace kerata::backends::pjrt {
namespace {

[[noreturn]] void reject_running() { reject("a TPU topology is only compiled for: nothing runs without the TPU"); }

class TopologyExecutable final : public Executable {
 public:
  explicit TopologyExecutable(const Statistics& statistics) : statistics_(statistics) {}

  Launch run(std::vector<Buffers>, std::int64_t) override { reject_running(); }
  const Statistics& statistics() const override { return statistics_; }

 private:
  Statistics statistics_;
};

class TpuCompiler final : public Backend {
 public:
  std::vector<DeviceDescription> devices() const override { return {}; }
  Buffer upload(const Array&, int) override { reject_running(); }
  std::future<Array> download(const Buffer&) override { reject_running(); }

  std::unique_ptr<Executable> compile(const graph::Graph& graph, const CompileOptions& options) override {
    const Owned<PJRT_TopologyDescription> topology = describe(options.topology);
    const std::vector<int> ids = core_ids(topology.get());
    if (std::ssize(ids) != replica_count(options)) {
      reject("libtpu finds {} cores in {}, and Kerata {}", ids.size(), options.topology, replica_count(options));
    }
    Program program(graph, options, Platform::Tpu, ids);
    const PJRT_Program view = program.view();
    const Owned<PJRT_Executable> executable = plugin_.own(
        KERATA_PJRT_CALL(plugin_, Compile, .topology = topology.get(), .program = &view,
                         .compile_options = program.options.data(), .compile_options_size = program.options.size())
            .executable);
    return std::make_unique<TopologyExecutable>(read_statistics(plugin_, executable.get(), replica_count(options)));
  }

 private:
  Owned<PJRT_TopologyDescription> describe(const std::string& name) const {
    const auto [chips, cores, megacore] = parse_topology(name);
    std::vector<PJRT_NamedValue> options;
    if (megacore) options.push_back(named_value("chip_config_name", std::string_view("megacore")));
    // libtpu takes a host to have 2x2 chips, and refuses a part of a host.
    if (chips[0] * chips[1] * chips[2] < 4) options.push_back(named_value("chips_per_host_bounds", chips));
    try {
      return plugin_.own(KERATA_PJRT_CALL(plugin_, TopologyDescription_Create, .topology_name = name.data(),
                                          .topology_name_size = name.size(), .create_options = options.data(),
                                          .num_options = options.size())
                             .topology);
    } catch (const Error& error) {
      reject("cannot compile for the TPU topology {}: {}", name, error.what());
    }
  }

  std::vector<int> core_ids(const PJRT_TopologyDescription* topology) const {
    const auto cores = KERATA_PJRT_CALL(plugin_, TopologyDescription_GetDeviceDescriptions, .topology = topology);
    std::vector<int> ids;
    for (PJRT_DeviceDescription* core : std::span(cores.descriptions, cores.num_descriptions)) {
      ids.push_back(KERATA_PJRT_CALL(plugin_, DeviceDescription_Id, .device_description = core).id);
    }
    return ids;
  }

  const Plugin& plugin_ = Plugin::load(Platform::Tpu);
};

}  // namespace

std::shared_ptr<Backend> make_tpu_compiler() { return std::make_shared<TpuCompiler>(); }

}  // namespace kerata::backends::pjrt
