#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace kerata::jobs {

/// What an hour costs, in any one currency. Kerata knows no prices itself.
struct Prices {
  double machine = 0;    ///< The machine as it is rented.
  double on_demand = 0;  ///< The same machine on demand, to tell the saving.
  double host = 0;       ///< The host that drives the job.
  std::string currency;  ///< Only shown.
};

/// The machine that the provider `gcp-tpu` rents.
struct TpuOptions {
  std::string zone;
  std::string accelerator_type;    ///< Such as "v5litepod-8".
  std::string tier = "on-demand";  ///< Or "spot", or "preemptible".
  std::string project;             ///< By default, gcloud's at the time of submitting.
  std::string runtime_version;     ///< By default, Google's advice for the accelerator type.
  std::string service_account;     ///< What the machine acts as. By default, the project's.
  std::string network;
  std::string subnetwork;
  bool internal_ip = false;  ///< Gives the machine no external address.
  std::string libtpu_version = "0.0.55";
  bool allow_no_timer = false;  ///< Goes on with a machine that may not delete itself.

  /// Waits in Google's queue for capacity, rather than ask again and again. A slice of several hosts always does,
  /// unless it is preemptible.
  bool queued = false;

  bool operator==(const TpuOptions&) const = default;
};

/// A job to submit.
struct Request {
  /// The program and its arguments. No shell reads them. `kerata` is on the machine's path.
  std::vector<std::string> command;
  std::string name;
  std::string provider = "local";  ///< Or "gcp-tpu".
  TpuOptions tpu;

  /// Files and folders for the command's working folder. One below the current folder keeps its relative path; any
  /// other goes by its last name.
  std::vector<std::filesystem::path> files;
  /// A script to run on each new machine before the command: a file, or a `gs://` address.
  std::string setup;
  /// The Kerata to run there, as `make package` writes it. By default, this one.
  std::filesystem::path archive;
  /// Where the files that the command wrote in its working folder go when the job ends.
  std::filesystem::path output_folder = ".";
  /// Patterns of paths in the working folder that never leave the machine. `*` matches `/` too.
  std::vector<std::string> exclude;

  Prices prices;
  std::optional<double> max_cost;   ///< By `prices`. The job is stopped when it has cost this much.
  std::optional<double> max_hours;  ///< From submitting. By default 24 on a rented machine.
  std::int64_t max_restarts = 100;  ///< The job fails after more preemptions than this.
  double sync_seconds = 10;         ///< How often new checkpoints and outputs are copied off the machine.
  double retry_seconds = 15;        ///< The first wait for capacity. Each further one doubles, up to 32 times this.

  /// For the environment of the command and of the set-up script. Their values, like those of a command that begins
  /// `env NAME=VALUE`, stay out of command lines and the job's log, and are forgotten when the job is closed.
  std::map<std::string, std::string> variables;
};

}  // namespace kerata::jobs
