#include "cli/step_profiler.h"

#include "cli/output.h"

namespace kerata::cli {

void StepProfiler::on_train_batch_end(Progress& progress) {
  if (progress.total_steps != warmup_) return;
  profile_.emplace();
  set_batch_interval(INT32_MAX);  // So that it cuts no more calls short.
}

void StepProfiler::on_epoch_end(Progress& progress, Logs& /*logs*/) {
  steps_ = progress.total_steps - warmup_;
  if (profile_) kernels_ = profile_->kernels();
  profile_.reset();
}

Config StepProfiler::report() const {
  KernelTime all{.name = "all"};
  for (const KernelTime& kernel : kernels_) {
    if (kernel.depth > 0) continue;
    all.calls += kernel.calls;
    all.seconds += kernel.seconds;
    all.flops += kernel.flops;
    all.bytes += kernel.bytes;
  }
  const Ceilings ceilings = measure_ceilings();
  const auto figures = [&](const KernelTime& kernel) -> Config {
    return Config::Object{
        {"name", kernel.name},
        {"depth", kernel.depth},
        {"calls", kernel.calls / steps_},
        {"ms", kernel.seconds * 1e3 / static_cast<double>(steps_)},
        {"percent_of_time", 100 * kernel.seconds / all.seconds},
        {"gflops", kernel.flops / kernel.seconds / 1e9},
        {"percent_of_peak_flops", 100 * kernel.flops / kernel.seconds / ceilings.flops_per_second},
        {"gb_per_second", kernel.bytes / kernel.seconds / 1e9},
        {"percent_of_peak_bandwidth", 100 * kernel.bytes / kernel.seconds / ceilings.bytes_per_second},
    };
  };
  Config::List kernels;
  for (const KernelTime& kernel : kernels_) kernels.push_back(figures(kernel));
  return Config::Object{{"peak_gflops", ceilings.flops_per_second / 1e9},
                        {"peak_gb_per_second", ceilings.bytes_per_second / 1e9},
                        {"kernels", kernels},
                        {"total", figures(all)}};
}

void print_profile(const Config& report) {
  std::vector<std::vector<std::string>> table{
      {"kernel", "calls", "ms/step", "% time", "GFLOP/s", "% peak", "GB/s", "% peak"}};
  const auto add = [&](const Config& kernel) {
    const auto number = [&](std::string_view key, int decimals) {
      return fmt::format("{:.{}f}", kernel.at(key).as_number(), decimals);
    };
    const std::string indent(2 * static_cast<std::size_t>(kernel.at("depth").as_number()), ' ');
    table.push_back({indent + kernel.at("name").as_string(), number("calls", 0), number("ms", 4),
                     number("percent_of_time", 1), number("gflops", 1), number("percent_of_peak_flops", 0),
                     number("gb_per_second", 1), number("percent_of_peak_bandwidth", 0)});
  };
  for (const Config& kernel : report.at("kernels").as_list()) add(kernel);
  add(report.at("total"));
  print_table(table, 1);
  fmt::print("Peaks: {:.0f} GFLOP/s in f32, {:.1f} GB/s of memory. Skipped zeros, bf16 and caches can exceed them.\n",
             report.at("peak_gflops").as_number(), report.at("peak_gb_per_second").as_number());
}

}  // namespace kerata::cli
