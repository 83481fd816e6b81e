#include "cli/job.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <iostream>
#include <thread>

#include "cli/commands.h"
#include "cli/flags.h"
#include "cli/job_screen.h"
#include "cli/output.h"

namespace kerata::cli {
namespace {

// While this lives, SIGINT and SIGTERM are only noted. A second one must not end the program and leave a machine
// running: `timeout` sends its signal twice, and so does anyone who has to wait for a machine to be deleted.
class StopRequest {
 public:
  StopRequest() {
    was_made = false;
    struct sigaction action{};
    action.sa_handler = note_signal;
    action.sa_flags = SA_RESTART;
    for (const int number : {SIGINT, SIGTERM}) sigaction(number, &action, nullptr);
  }
  StopRequest(const StopRequest&) = delete;
  StopRequest& operator=(const StopRequest&) = delete;
  ~StopRequest() {
    for (const int number : {SIGINT, SIGTERM}) std::signal(number, SIG_DFL);
  }

  static inline std::atomic<bool> was_made;

 private:
  static void note_signal(int /*number*/) {
    constexpr std::string_view kAdvice = "Still stopping. Ctrl-\\ quits at once, but may leave a machine running.\n";
    const int interrupted_error = errno;
    pollfd screen{.fd = STDERR_FILENO, .events = POLLOUT};
    if (was_made.exchange(true) && poll(&screen, 1, 0) > 0) {
      std::ignore = write(STDERR_FILENO, kAdvice.data(), kAdvice.size());
    }
    errno = interrupted_error;
  }
};

// A terminal or a pipe that closes must not leave a machine unattended.
void outlive_the_terminal() {
  for (const int number : {SIGHUP, SIGPIPE}) std::signal(number, SIG_IGN);
}

void add_job_id(CLI::App& parser, std::int64_t& id) { add_count(parser, "JOB", id, "The job's number")->required(); }

std::string format_duration(double seconds) {
  const auto whole = static_cast<std::int64_t>(std::max(seconds, 0.0));
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string job_summary(const jobs::Job& job) {
  const jobs::Time time = jobs::now();
  std::string text = fmt::format("job {}: {} after {}", job.id, to_string(job.state),
                                 format_duration(job.closed.value_or(time) - job.submitted));
  if (const auto count = job.preemptions(); count > 0)
    text += fmt::format(" and {} preemption{}", count, count > 1 ? "s" : "");
  if (job.cost(time) > 0) text += ", for " + format_money(job.cost(time), job.request.prices);
  if (const auto full = job.on_demand_cost(time); full > 0) {
    text += fmt::format(" against {} on demand", format_money(*full, job.request.prices));
  }
  return job.message.empty() ? text : text + ": " + job.message;
}

void cancel_job(std::int64_t id, bool json) {
  outlive_the_terminal();
  const jobs::Registry registry;
  const jobs::Job job = [&] {
    const JobScreen screen(std::cerr);
    if (!registry.find(id).closed) note("Stopping job {}, and deleting its machine ...", id);
    return registry.cancel(id);
  }();
  note("{}", job_summary(job));
  if (json) print_json(job.to_json(jobs::now()));
}

void resume_job(std::int64_t id, bool json) {
  run_in_foreground([id](const jobs::Watcher& watcher) { return jobs::Registry().resume(id, watcher); }, json);
}

class JobListCommand {
 public:
  void declare(CLI::App& parser) { add_json_flag(parser, json_); }

  void run() const {
    offer_abandoned_jobs(!json_);
    const jobs::Time time = jobs::now();
    Config::List list;
    std::vector<std::vector<std::string>> table{{"job", "name", "state", "machine", "time", "preemptions", "cost"}};
    for (const jobs::Job& job : jobs::Registry().list()) {
      const jobs::Request& request = job.request;
      list.push_back(job.to_json(time));
      table.push_back(
          {std::to_string(job.id), title_of(job), job.abandoned ? "abandoned" : std::string(to_string(job.state)),
           request.tpu.zone.empty() ? request.provider : request.tpu.accelerator_type + " " + request.tpu.tier,
           format_duration(job.closed.value_or(time) - job.submitted), std::to_string(job.preemptions()),
           job.cost(time) > 0 ? format_money(job.cost(time), request.prices) : "-"});
    }
    if (json_) {
      print_json(Config::Object{{"jobs", list}});
    } else if (list.empty()) {
      note("There are no jobs yet. To begin: kerata job submit -- kerata train mlp --data mnist-5k");
    } else {
      print_table(table, 4);
    }
  }

 private:
  static std::string title_of(const jobs::Job& job) {
    if (!job.request.name.empty()) return job.request.name;
    std::string title = job.command_line();
    std::ranges::replace_if(title, [](unsigned char c) { return std::iscntrl(c) != 0; }, ' ');
    constexpr std::size_t kLongest = 40;
    return title.size() <= kLongest ? title : title.substr(0, title.rfind(' ', kLongest)) + " ...";
  }

  bool json_ = false;
};

class JobLogsCommand {
 public:
  void declare(CLI::App& parser) {
    add_job_id(parser, id_);
    parser.add_flag("-f,--follow", follow_, "Go on printing until the job ends");
  }

  void run() const {
    offer_abandoned_jobs(true);
    const jobs::Registry registry;
    for (jobs::LogPage page;;) {
      const jobs::Job job = registry.find(id_);
      page = registry.log(id_, page.cursor);
      std::cout << page.text << std::flush;
      if (!page.text.empty()) continue;
      if (!follow_ || job.closed || job.abandoned) return;
      std::this_thread::sleep_for(std::chrono::milliseconds(250));
    }
  }

 private:
  std::int64_t id_ = 0;
  bool follow_ = false;
};

// `cancel` and `resume`.
template <void (*act)(std::int64_t id, bool json)>
class JobActionCommand {
 public:
  void declare(CLI::App& parser) {
    add_job_id(parser, id_);
    add_json_flag(parser, json_);
  }

  void run() const {
    offer_abandoned_jobs(false, id_);
    act(id_, json_);
  }

 private:
  std::int64_t id_ = 0;
  bool json_ = false;
};

class JobSweepCommand {
 public:
  void declare(CLI::App& parser) { add_json_flag(parser, json_); }

  void run() const {
    offer_abandoned_jobs(!json_);
    const jobs::Sweep sweep = jobs::Registry().sweep();
    for (const std::string& machine : sweep.deleted) note("Deleted {}", machine);
    for (const std::string& machine : sweep.unknown) warn("{} is of no job in this list, so it is left alone", machine);
    for (const std::string& problem : sweep.problems) warn("{}", problem);
    if (json_) {
      const auto list = [](const std::vector<std::string>& texts) { return Config::List(texts.begin(), texts.end()); };
      print_json(Config::Object{
          {"deleted", list(sweep.deleted)}, {"unknown", list(sweep.unknown)}, {"problems", list(sweep.problems)}});
    }
    if (!sweep.problems.empty()) throw Error("there may still be leftover machines");
    if (sweep.deleted.empty()) note("No job has left a machine over.");
  }

 private:
  bool json_ = false;
};

class JobPanelCommand {
 public:
  void declare(CLI::App& parser) {
    add_count(parser, "--port", port_, "The port on 127.0.0.1; 0 takes a free one (default: 8471)", 0)
        ->check(CLI::Range(0, 65535).description(""));
  }

  void run() const {
    offer_abandoned_jobs(false);
    const StopRequest stop;
    const jobs::Panel panel(jobs::Registry(), port_);
    std::string link = panel.link();
    std::cout << link << '\n' << std::flush;
    for (; !StopRequest::was_made; std::this_thread::sleep_for(std::chrono::milliseconds(100))) {
      if (link == panel.link()) continue;
      link = panel.link();
      std::cout << "A browser has used that link. For another: " << link << '\n' << std::flush;
      std::cout.clear();  // Whoever read the first link need not read on.
    }
  }

 private:
  int port_ = 8471;
};

class JobCommand {
 public:
  static void declare(CLI::App& parser) {
    parser.require_subcommand(1);
    add_job_submit(parser);
    add_command<JobListCommand>(parser, "list", "List the jobs, their state and their cost");
    add_command<JobLogsCommand>(parser, "logs", "Print a job's log");
    add_command<JobActionCommand<cancel_job>>(parser, "cancel", "Stop a job, and delete its machine");
    add_command<JobActionCommand<resume_job>>(parser, "resume", "Take over a job whose runner has died");
    add_command<JobSweepCommand>(parser, "sweep", "Delete leftover machines in every zone that a job has used");
    add_job_estimate(parser);
    add_command<JobPanelCommand>(parser, "panel", "Serve a web page that shows the jobs");
  }

  static void run() {}
};

const Subcommand<JobCommand> kJob(100, "job", "Run a command on a machine that may be preempted, and lose nothing");

}  // namespace

CLI::Option* add_price_flags(CLI::App& parser, jobs::Prices& prices) {
  CLI::Option* on_demand =
      parser.add_option("--on-demand-price", prices.on_demand, "An hour of the same machine on demand")->type_name("F");
  parser.add_option("--host-price", prices.host, "An hour of the host that drives the job")->type_name("F");
  parser.add_option("--currency", prices.currency, "Shown after amounts, such as USD")->type_name("NAME");
  return on_demand;
}

std::string format_money(double amount, const jobs::Prices& prices) {
  return fmt::format("{:.2f}{}{}", amount, prices.currency.empty() ? "" : " ", prices.currency);
}

void offer_abandoned_jobs(bool may_ask, std::int64_t except) {
  for (const jobs::Job& job : jobs::Registry().list()) {
    if (!job.abandoned || job.id == except) continue;
    const jobs::Attempt* attempt = job.unreleased();
    warn(
        "job {0} has lost its runner{1}. `kerata job resume {0}` goes on with it, and `kerata job cancel {0}` ends "
        "it{2}",
        job.id, attempt != nullptr ? fmt::format(", and its machine {} may still be running", attempt->machine) : "",
        attempt != nullptr ? " and deletes the machine" : "");
    if (!may_ask || isatty(STDIN_FILENO) == 0 || tcgetpgrp(STDERR_FILENO) != getpgrp()) continue;
    std::cerr << "[r]esume it now, [d]elete it, or [L]eave it? ";
    std::string answer;
    std::getline(std::cin, answer);
    if (answer == "r" || answer == "resume") resume_job(job.id, false);
    if (answer == "d" || answer == "delete") cancel_job(job.id, false);
  }
}

void run_in_foreground(const std::function<jobs::Job(const jobs::Watcher&)>& run, bool json) {
  outlive_the_terminal();
  const jobs::Job job = [&] {
    JobScreen screen(json ? std::cerr : std::cout);
    const StopRequest stop;  // It ends first, so that Ctrl-C can end the wait for a reader.
    return run({.on_output = [&](std::string_view text) { screen.print(text); },
                .wants_to_cancel = [] { return StopRequest::was_made.load(); }});
  }();
  std::cout.clear();  // The log is on record, whether or not anyone still reads it here.
  if (json) print_json(job.to_json(jobs::now()));
  if (job.state != jobs::State::Succeeded) throw Error(job_summary(job));
  note("{}", job_summary(job));
}

}  // namespace kerata::cli
