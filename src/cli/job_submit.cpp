#include <cstdlib>
#include <cstring>
#include <iostream>
#include <span>

#include "cli/commands.h"
#include "cli/flags.h"
#include "cli/job.h"
#include "cli/output.h"

namespace kerata::cli {
namespace {

std::span<char*> own_arguments;

// glibc gives main's arguments to constructors too.
[[gnu::constructor]] void note_own_arguments(int count, char** arguments) {
  own_arguments = {arguments, arguments + count};
}

// Any user can read a command line, and this process lives as long as its job. So it wipes all that follows a "=".
void wipe_values_from_command_line() {
  for (char* word : own_arguments) {
    if (char* sign = std::strchr(word, '=')) std::memset(sign + 1, 0, std::strlen(sign + 1));
  }
}

class JobSubmitCommand {
 public:
  void declare(CLI::App& parser) {
    parser_ = parser.prefix_command()->usage("kerata job submit [OPTIONS] -- COMMAND...");
    parser.add_option("--name", request_.name, "A name for the list and the panel")->type_name("TEXT");
    parser.add_option("--provider", request_.provider, "local (default) or gcp-tpu")->type_name("NAME");
    add_repeated(parser, "--env", "NAME[=VALUE]",
                 "A variable for the job, by default with its value here; may be repeated",
                 [this](const std::string& text) { add_variable(text); });
    parser.add_flag("--dry-run", dry_run_, "Print every command, and run none");
    add_json_flag(parser, json_);
    declare_files(parser);
    declare_tpu(parser);
    declare_limits(parser);
    parser.footer(
        "For example: kerata job submit -- kerata train mlp --data mnist-5k --checkpoint-dir run --output mlp.keras");
  }

  void run() {
    request_.command = command();
    wipe_values_from_command_line();
    offer_abandoned_jobs(!json_ && !dry_run_);
    const jobs::Registry registry;
    if (!dry_run_) {
      run_in_foreground([&](const jobs::Watcher& watcher) { return registry.submit(request_, watcher); }, json_);
      return;
    }
    const std::vector<std::string> lines = registry.dry_run(request_);
    if (json_) {
      print_json(Config::Object{{"commands", Config::List(lines.begin(), lines.end())}});
    } else {
      for (const std::string& line : lines) std::cout << line << '\n';
    }
  }

 private:
  // As a positional argument, the command would be read for lists, which turns "[a,b]" into two words.
  std::vector<std::string> command() const {
    const std::vector<std::string> rest = parser_->remaining();
    if (rest.empty()) reject("a job needs a command, after --\nSee kerata job submit --help.");
    if (rest.front() != "--")
      reject("{} is not an option, and the command goes after --\nSee kerata job submit --help.", rest.front());
    return {rest.begin() + 1, rest.end()};
  }

  void add_variable(const std::string& text) {
    const std::size_t sign = text.find('=');
    const std::string name = text.substr(0, sign);
    const char* value = sign == std::string::npos ? std::getenv(name.c_str()) : &text[sign + 1];
    if (value == nullptr)
      reject("--env {0}: there is no such variable here; export it, or write --env {0}=VALUE", name);
    request_.variables[name] = value;
  }

  void declare_files(CLI::App& parser) {
    parser.option_defaults()->group("Files");
    add_repeated(parser, "--file", "PATH", "A file or folder to send; may be repeated",
                 [this](const std::string& path) { request_.files.emplace_back(path); });
    parser.add_option("--setup", request_.setup, "A script to run first on each machine: a file or gs://...")
        ->type_name("SCRIPT");
    parser
        .add_option("--output-dir", request_.output_folder,
                    "Where the files that the command writes go (default: here)")
        ->type_name("DIR");
    add_repeated(parser, "--exclude", "PATTERN", "Files that stay on the machine; may be repeated",
                 [this](const std::string& pattern) { request_.exclude.push_back(pattern); });
    parser.add_option("--sync-seconds", request_.sync_seconds, "How often checkpoints are copied off (default: 10)")
        ->type_name("F");
    parser.add_option("--archive", request_.archive, "The Kerata to send (default: this one)")->type_name("FILE");
  }

  void declare_tpu(CLI::App& parser) {
    jobs::TpuOptions& tpu = request_.tpu;
    parser.option_defaults()->group("For gcp-tpu");
    parser.add_option("--zone", tpu.zone, "Such as us-central1-a")->type_name("NAME");
    parser.add_option("--accelerator-type", tpu.accelerator_type, "Such as v5litepod-8")->type_name("NAME");
    CLI::Option* spot =
        parser.add_flag_callback("--spot", [&tpu] { tpu.tier = "spot"; }, "Cheaper, but may be taken away");
    parser
        .add_flag_callback(
            "--preemptible", [&tpu] { tpu.tier = "preemptible"; }, "The same, for 24 hours a machine at most")
        ->excludes(spot);
    parser.add_option("--project", tpu.project, "Default: gcloud's")->type_name("ID");
    parser.add_option("--runtime-version", tpu.runtime_version, "Default: by the accelerator type")->type_name("NAME");
    parser.add_option("--service-account", tpu.service_account, "What the machine and its timer act as")
        ->type_name("EMAIL");
    parser.add_option("--network", tpu.network, "Default: the project's")->type_name("NAME");
    parser.add_option("--subnetwork", tpu.subnetwork, "Default: the network's")->type_name("NAME");
    parser.add_flag("--internal-ip", tpu.internal_ip, "Give the machine no external address");
    parser.add_option("--libtpu-version", tpu.libtpu_version, "Default: " + tpu.libtpu_version)->type_name("VERSION");
    parser.add_flag("--queued", tpu.queued, "Wait in Google's queue for capacity, as a slice of several hosts does");
    parser.add_flag("--allow-no-timer", tpu.allow_no_timer, "Go on even if the machine may not delete itself");
  }

  void declare_limits(CLI::App& parser) {
    parser.option_defaults()->group("Prices and limits");
    parser.add_option("--price", request_.prices.machine, "An hour of the machine")->type_name("F");
    add_price_flags(parser, request_.prices);
    parser.add_option("--max-cost", request_.max_cost, "End the job at this cost")->type_name("F");
    parser.add_option("--max-hours", request_.max_hours, "End the job after this time (default on gcp-tpu: 24)")
        ->type_name("F");
    add_count(parser, "--max-restarts", request_.max_restarts, "Give up after more preemptions (default: 100)", 0);
    parser.add_option("--retry-seconds", request_.retry_seconds, "The first wait for capacity (default: 15)")
        ->type_name("F");
  }

  // Each use takes one value, exactly as it is written. A list option would split "[a,b]".
  static void add_repeated(CLI::App& parser, const std::string& name, const std::string& type, const std::string& help,
                           const std::function<void(const std::string&)>& take) {
    parser.add_option_function<std::string>(name, take, help)->type_name(type)->trigger_on_parse();
  }

  const CLI::App* parser_ = nullptr;
  jobs::Request request_;
  bool dry_run_ = false;
  bool json_ = false;
};

}  // namespace

void add_job_submit(CLI::App& job) {
  add_command<JobSubmitCommand>(job, "submit", "Get a machine, run a command there to its end, and delete the machine");
}

}  // namespace kerata::cli
