#include <algorithm>
#include <atomic>
#include <thread>
#include "backends/backend.h"
#include "check/comparisons.h"
#include "core/format.h"
#include "core/stopwatch.h"
#include "kerata/reference_models.h"

namespace kerata::check {
namespace {

// A device's compiler takes most of the time, and one core.
CheckReport::Part run_part(const std::string& name, Comparisons comparisons, const CheckOptions& options, int threads) {
  std::erase_if(comparisons, [&](const Comparison& each) { return each.name.find(options.only) == std::string::npos; });
  log(LogLevel::Info, fmt::format("Comparing {} case(s) of {} with cpu", comparisons.size(), name));
  const Stopwatch stopwatch;
  std::vector<std::string> found(comparisons.size());
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = 0; (i = next++) < comparisons.size();) {
      try {
        found[i] = comparisons[i].run();
      } catch (const std::exception& error) {
        found[i] = error.what();
      }
    }
  };
  std::vector<std::jthread> workers(threads);
  for (std::jthread& worker : workers) worker = std::jthread(work);
  workers.clear();
  CheckReport::Part part{name, std::ssize(comparisons), stopwatch.seconds()};
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (!found[i].empty())
      part.faults.push_back({comparisons[i].name, found[i].substr(found[i].starts_with('\n') ? 1 : 0)});
  }
  return part;
}

// Warnings about the cases' odd models would bury the report.
class WithoutWarnings {
 public:
  WithoutWarnings() : outer_(set_logger({})) {
    set_logger([outer = outer_](LogLevel level, std::string_view message) {
      if (outer && level != LogLevel::Warning) outer(level, message);
    });
  }
  WithoutWarnings(const WithoutWarnings&) = delete;
  WithoutWarnings& operator=(const WithoutWarnings&) = delete;
  ~WithoutWarnings() { set_logger(outer_); }

 private:
  Logger outer_;
};

}  // namespace

extern "C" void kerata_check_devices(const Placement& placement, const CheckOptions& options, CheckReport& report) {
  constexpr int kMostThreads = 8;
  constexpr double kLastStartSeconds = 200;
  if (placement.collectives() != nullptr) reject("a check takes the devices of one host");
  const Stopwatch stopwatch;
  const WithoutWarnings quiet;
  report.device_kind = placement.backend().devices().at(placement.devices().front()).kind;
  report.software = placement.backend().software();
  const int threads = std::min(num_threads(), kMostThreads);
  report.parts = {run_part("ops", op_comparisons(placement), options, threads),
                  run_part("layers", layer_comparisons(placement), options, threads),
                  run_part("training", training_comparisons(placement), options, 1)};
  for (const std::string& name : reference_model_names()) {
    if (!options.times || name.find(options.only) == std::string::npos) continue;
    CheckReport::Timing& timing =
        report.timings.emplace_back(CheckReport::Timing{.model = name, .why_not = "no time was left"});
    if (stopwatch.seconds() > kLastStartSeconds) continue;
    log(LogLevel::Info, "Timing " + name);
    try {
      // XLA's CPU devices share the same cores and memory, so more of them only cost.
      timing = time_reference_model(name, placement.type() == "xla-cpu" ? placement.replica(0) : placement);
    } catch (const InputError& error) {
      timing.why_not = error.what();
    } catch (const Error& error) {
      timing.why_not = "it failed";
      report.parts.back().faults.push_back({name, error.what()});
    }
  }
  const auto is_empty = [](const CheckReport::Part& part) { return part.cases == 0; };
  if (report.timings.empty() && std::ranges::all_of(report.parts, is_empty))
    reject("no case has \"{}\" in its name", options.only);
}

}  // namespace kerata::check
