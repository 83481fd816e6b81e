#include "cli/commands.h"
#include "cli/flags.h"
#include "cli/output.h"
#include "kerata/device.h"

namespace kerata::cli {
namespace {

class DevicesCommand {
 public:
  void declare(CLI::App& parser) { add_json_flag(parser, json_); }

  void run() const {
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
  bool json_ = false;
};

}  // namespace

void add_devices(CLI::App& program) {
  add_command<DevicesCommand>(program, "devices", "List the devices that can be used");
}

}  // namespace kerata::cli
