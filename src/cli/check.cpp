#include "kerata/check.h"
#include <sys/utsname.h>
#include "cli/commands.h"
#include "cli/flags.h"
#include "cli/output.h"
#include "kerata/strategy.h"
#include "kerata/version.h"

namespace kerata::cli {
namespace {

std::string system_name() {
  utsname system{};
  uname(&system);
  return fmt::format("{} {} {}", system.sysname, system.release, system.machine);
}

Config report_as_json(const CheckReport& report, const Placement& placement) {
  Config::List parts, timings;
  for (const auto& [name, cases, seconds, faults] : report.parts) {
    Config::Object found;
    for (const CheckReport::Fault& fault : faults) found.emplace_back(fault.name, fault.found);
    parts.emplace_back(Config::Object{{"name", name}, {"cases", cases}, {"seconds", seconds}, {"faults", found}});
  }
  for (const auto& [model, step, compile, why_not] : report.timings) {
    timings.push_back(why_not.empty()
                          ? Config::Object{{"model", model}, {"step_ms", step * 1e3}, {"compile_seconds", compile}}
                          : Config::Object{{"model", model}, {"why_not", why_not}});
  }
  return Config::Object{{"version", std::string(version())},
                        {"system", system_name()},
                        {"kind", report.device_kind},
                        {"replicas", placement.replicas()},
                        {"software", report.software},
                        {"agrees", report.agrees()},
                        {"parts", parts},
                        {"timings", timings}};
}

// It names no path, host or user, so that it can be pasted as it is.
void print_report(const CheckReport& report, const Placement& placement) {
  fmt::print("Kerata {} on {}\n{} x {}\n{}\n", version(), system_name(), placement.replicas(), report.device_kind,
             report.software.empty() ? "" : report.software + "\n");
  std::vector<std::vector<std::string>> table{{"against cpu", "cases", "agree", "seconds"}};
  for (const auto& [name, cases, seconds, faults] : report.parts) {
    table.push_back(
        {name, fmt::to_string(cases), fmt::to_string(cases - std::ssize(faults)), fmt::format("{:.1f}", seconds)});
  }
  print_table(table, 1);
  table = {{"model", "ms/step", "compile s"}};
  std::string untimed;
  for (const auto& [model, step, compile, why_not] : report.timings) {
    if (why_not.empty()) table.push_back({model, fmt::format("{:.3f}", step * 1e3), fmt::format("{:.1f}", compile)});
    if (!why_not.empty()) untimed += fmt::format("{} was not timed: {}\n", model, why_not);
  }
  if (table.size() > 1) {
    fmt::print("\n");
    print_table(table, 1);
  }
  fmt::print("{}", untimed);
  for (const CheckReport::Part& part : report.parts) {
    for (const auto& [name, found] : part.faults) fmt::print("\nFAILED {}, {}:\n{}\n", part.name, name, found);
  }
  if (report.agrees()) fmt::print("\nAll agree.\n");
}

class CheckCommand {
 public:
  void declare(CLI::App& parser) {
    parser.add_option("--device", device_, "auto (the default), xla-cpu, gpu, tpu, or a worker as grpc://HOST:PORT")
        ->type_name("NAME");
    add_count(parser, "--replicas", replicas_, "How many devices to use (default: all)");
    parser.add_option("--only", options_.only, "Only the cases whose names hold this")->type_name("TEXT");
    parser.add_flag("!--no-timing", options_.times, "Do not time the reference models");
    add_json_flag(parser, json_);
  }

  void run() const {
    const Placement placement = Strategy(ClusterResolver(device_), replicas_).placement();
    if (device_ == "auto" && placement == Placement())
      reject("there is no TPU, GPU or worker to compare with cpu; name one with --device");
    const CheckReport report = check_devices(placement, options_);
    json_ ? print_json(report_as_json(report, placement)) : print_report(report, placement);
    if (!report.agrees()) throw Error("the device does not agree with cpu");
  }

 private:
  std::string device_ = "auto";
  int replicas_ = 0;
  CheckOptions options_;
  bool json_ = false;
};

const Subcommand<CheckCommand> kCheck(65, "check", "Compare a GPU, a TPU or a worker with the CPU, and time it");

}  // namespace

}  // namespace kerata::cli
