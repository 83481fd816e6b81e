#include <iostream>

#include "cli/commands.h"
#include "cli/flags.h"
#include "cli/job.h"
#include "cli/output.h"

namespace kerata::cli {
namespace {

class JobEstimateCommand {
 public:
  void declare(CLI::App& parser) {
    const auto add = [&](const char* name, double& value, const std::string& help) {
      return parser.add_option(name, value, help)->type_name("F");
    };
    const auto add_assumption = [&](const char* name, double& value, const char* help) {
      add(name, value, fmt::format("{} (default: {})", help, value));
    };
    add("--hours", scenario_.hours, "The run's length, if nothing breaks it")->required();
    add("--price", scenario_.prices.machine, "An hour of the spot or preemptible machine")->required();
    add_price_flags(parser, scenario_.prices)->required();
    add_assumption("--preemptions-per-day", scenario_.preemptions_per_day, "On average");
    add_assumption("--start-minutes", scenario_.start_minutes, "Paid on each new machine before it trains");
    add_assumption("--checkpoint-minutes", scenario_.checkpoint_minutes, "Between checkpoints");
    add_assumption("--wait-minutes", scenario_.wait_minutes, "Without a machine, after each preemption");
    add_json_flag(parser, json_);
  }

  void run() const {
    offer_abandoned_jobs(false);
    const jobs::Estimate estimate = jobs::estimate(scenario_);
    if (json_) {
      print_json(Config::Object{{"on_demand", to_json(estimate.on_demand)},
                                {"preemptible", to_json(estimate.preemptible)},
                                {"preemptions", estimate.preemptions},
                                {"restart_hours", estimate.restart_hours},
                                {"lost_hours", estimate.lost_hours},
                                {"saving", estimate.saving()}});
      return;
    }
    print_table({{"", "hours", "machine", "host", "total"},
                 to_row("on demand", estimate.on_demand),
                 to_row("preemptible", estimate.preemptible)},
                1);
    std::cout << fmt::format(
        "Preemptible {} {:.0f}%, with {:.1f} preemptions: {:.0f} min of restarts and {:.0f} min of lost work.\n",
        estimate.saving() >= 0 ? "saves" : "costs more by", std::abs(estimate.saving()) * 100, estimate.preemptions,
        estimate.restart_hours * 60, estimate.lost_hours * 60);
  }

 private:
  static Config to_json(const jobs::Estimate::Bill& bill) {
    return Config::Object{{"hours", bill.hours},
                          {"machine_hours", bill.machine_hours},
                          {"machine_cost", bill.machine_cost},
                          {"host_cost", bill.host_cost},
                          {"cost", bill.cost()}};
  }

  std::vector<std::string> to_row(const char* name, const jobs::Estimate::Bill& bill) const {
    return {name, fmt::format("{:.2f}", bill.hours), fmt::format("{:.2f}", bill.machine_cost),
            fmt::format("{:.2f}", bill.host_cost), format_money(bill.cost(), scenario_.prices)};
  }

  jobs::Scenario scenario_;
  bool json_ = false;
};

}  // namespace

void add_job_estimate(CLI::App& job) {
  add_command<JobEstimateCommand>(job, "estimate", "Compare the cost of a run on demand and preemptible");
}

}  // namespace kerata::cli
