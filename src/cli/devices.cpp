#include "cli/commands.h"
#include "cli/flags.h"
#include "cli/output.h"
#include "kerata/device.h"
#include "kerata/strategy.h"

namespace kerata::cli {
namespace {

class DevicesCommand {
 public:
  void declare(CLI::App& parser) {
    parser.add_option("--device", device_, "A worker whose devices to list too, or auto for KERATA_CLUSTER's")
        ->type_name("grpc://HOST:PORT");
    add_json_flag(parser, json_);
  }

  void run() const {
    if (!device_.empty()) const ClusterResolver resolver(device_);  // From now on its workers are listed.
    Config::List list;
    std::vector<std::vector<std::string>> table{{"name", "kind", "memory"}};
    for (const auto& [name, kind, bytes] : list_devices()) {
      list.emplace_back(Config::Object{{"name", name}, {"kind", kind}, {"memory_bytes", bytes}});
      table.push_back(
          {name, kind, bytes == 0 ? "unknown" : fmt::format("{:.1f} GB", static_cast<double>(bytes) / 1e9)});
    }
    if (json_) {
      print_json(Config::Object{{"devices", list}});
    } else {
      print_table(table, 2);
    }
  }

 private:
  std::string device_;
  bool json_ = false;
};

const Subcommand<DevicesCommand> kDevices(60, "devices", "List the devices that can be used");

}  // namespace
}  // namespace kerata::cli
