#include "jobs/machine.h"

#include <cmath>
#include <sstream>

#include <atomic>
#include <future>
#include <mutex>
#include <random>
#include "jobs/embedded.h"
#include "jobs/luggage.h"
#include "jobs/variables.h"

namespace kerata::jobs {
namespace {

constexpr double kSecondsForACall = 120;

}  // namespace

void Machine::on_hosts(std::size_t first, const std::function<void(std::size_t)>& work) const {
  const std::size_t hosts = provider_.hosts().size();
  std::vector<std::future<void>> others;
  for (std::size_t host = 1; host < hosts; ++host) others.push_back(std::async(std::launch::async, work, host));
  if (first == 0) work(0);
  for (std::future<void>& other : others) other.get();
}

void Machine::greet() const {
  on_hosts(0, [&](std::size_t host) { run(greeting(host), after_seconds(kSecondsForACall)); });
}

// All hosts are prepared before any is started, and the first is started last. So a start that was cut short can go on.
void Machine::start(const GiveUp& give_up) const {
  forget_mirror_list(folder_);  // It is another machine's.
  std::atomic<bool> is_prepared = false;
  on_hosts(1, [&](std::size_t host) {
    if (poll_host(host, 0).phase != "new") is_prepared = true;
  });
  std::mutex asking;  // It reads the database.
  const GiveUp in_turn = [&] {
    const std::scoped_lock lock(asking);
    return give_up && give_up();
  };
  std::random_device random("/dev/urandom");
  const std::string secret = fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
  if (!is_prepared) {
    on_hosts(0, [&](std::size_t host) {
      for (const Step& step : preparing(host, secret)) run(step, in_turn);
    });
  }
  on_hosts(1, [&](std::size_t host) { run(starting(host), in_turn); });
  run(starting(0), give_up);
}

Report Machine::poll(std::int64_t log_offset) const {
  Report report = poll_host(0, log_offset);
  if (report.phase == "new" || report.is_over() || (time_to_poll_others_ && !time_to_poll_others_())) return report;
  std::optional<Report> failure = failure_elsewhere();
  if (!failure) {
    time_to_poll_others_ = after_seconds(job_.request.sync_seconds);
    return report;
  }
  failure->log = std::move(report.log);
  return *failure;
}

std::optional<Report> Machine::failure_elsewhere() const {
  constexpr int kGoOnLater = 75;
  std::vector<Report> reports(provider_.hosts().size());
  on_hosts(1, [&](std::size_t host) { reports[host] = poll_host(host, 0); });
  for (std::size_t host = 1; host < reports.size(); ++host) {
    Report& report = reports[host];
    if (report.phase == "new") report.phase = "vanished";  // It has lost its disk.
    const bool ended_well = report.phase == "exited" && (report.exit_code == 0 || report.exit_code == kGoOnLater);
    if (!report.is_over() || ended_well || report.phase == "stopped") continue;
    const std::string last_words = run(call({"last_words"}, {}, {}, host), after_seconds(kSecondsForACall));
    report.elsewhere = fmt::format("host {} has failed\n{}", host, last_words);
    return report;
  }
  return std::nullopt;
}

Report Machine::poll_host(std::size_t host, std::int64_t log_offset) const {
  const std::string answer = run(polling(log_offset, host), after_seconds(kSecondsForACall));
  const std::size_t line_end = answer.find('\n');
  if (line_end == std::string::npos) throw Trouble(Trouble::Kind::Passing, "the machine's answer was cut short");
  Report report{.log = answer.substr(line_end + 1)};
  std::istringstream(answer.substr(0, line_end)) >> report.phase >> report.exit_code;
  return report;
}

Fetched Machine::fetch(const GiveUp& give_up) const {
  Fetched first = fetch_once(give_up);
  if (!first.has_stale_copies) return first;
  Fetched second = fetch_once(give_up);
  second.has_news |= first.has_news;
  return second;
}

Fetched Machine::fetch_once(const GiveUp& give_up) const try {
  if (!std::filesystem::exists(folder_.mirror_list())) forget_mirror_list(folder_);
  std::filesystem::remove_all(folder_.incoming());
  std::filesystem::create_directory(folder_.incoming());
  for (const Step& step : fetching()) run(step, give_up);
  std::filesystem::remove(folder_.parcel());
  return update_mirror(folder_);
} catch (const Trouble&) {
  throw;
} catch (const std::exception& error) {  // Such as a full disk, which may pass.
  throw Trouble(Trouble::Kind::Passing, fmt::format("here: {}", error.what()));
}

Words Machine::unfetched() const {
  const bool has_list = std::filesystem::exists(folder_.mirror_list());
  const Step step = call(Words{"unfetched"} + job_.request.exclude, has_list ? folder_.mirror_list() : "");
  return split_at_zeros(run(step, after_seconds(kSecondsForACall)));
}

Words Machine::settle(bool job_goes_on) const { return split_at_zeros(run(settling(job_goes_on), {})); }

void Machine::stop() const { run(call({"stop"}), after_seconds(kSecondsForACall)); }

std::vector<Command> Machine::plan() const {
  std::vector<Command> commands;
  for (const auto& steps : {std::vector{greeting(0)}, preparing(0, {}),
                            std::vector{starting(0), polling(0, 0), settling(false)}, fetching()}) {
    for (const Step& step : steps) commands.push_back(step.command);
  }
  return commands;
}

Machine::Step Machine::call(const Words& arguments, const std::filesystem::path& input,
                            const std::filesystem::path& output, std::size_t host) const {
  const Words script{"bash", provider_.folder_on(attempt().machine) + "/machine.sh"};
  return {{provider_.on_machine(script + arguments, host), input, output}, true};
}

Machine::Step Machine::greeting(std::size_t host) const {
  // By renaming, because a supervisor may be reading the script.
  const Words words{"sh", "-c", R"(mkdir -p -m 700 "$1" && cd "$1" && cat > new.sh && mv new.sh machine.sh)", "sh",
                    provider_.folder_on(attempt().machine)};
  return {{.words = provider_.on_machine(words, host), .text = kerata_machine_sh}, true};
}

std::vector<Machine::Step> Machine::preparing(std::size_t host, const std::string& secret) const {
  constexpr int kCoordinatorPort = 8477;
  const Request& request = job_.request;
  const auto sending = [&](const Words& arguments, const std::filesystem::path& input = {}) {
    return call(arguments, input, {}, host);
  };
  std::vector<Step> steps{sends_kerata(request) ? sending({"install"}, folder_.archive())
                                                : sending({"link", own_prefix()})};
  if (!request.files.empty()) steps.push_back(sending({"unpack", "work"}, folder_.inputs()));
  if (!request.setup.empty()) steps.push_back(sending({"setup"}, folder_.setup()));
  if (attempt().number > 1 && host == 0) {
    steps.push_back({{{"tar", "-cf", "-", "--no-unquote", "-C", folder_.mirror(), "."}, {}, folder_.parcel()}});
    steps.push_back(sending({"unpack", "restore"}, folder_.parcel()));
  }
  std::map<std::string, std::string> variables = launch_of(request).variables;
  if (const Words hosts = provider_.hosts(); hosts.size() > 1) {
    variables["KERATA_COORDINATOR"] = fmt::format("{}:{}", hosts[0], kCoordinatorPort);
    variables["KERATA_HOSTS"] = std::to_string(hosts.size());
    variables["KERATA_HOST"] = std::to_string(host);
    variables["KERATA_HOSTS_SECRET"] = secret;
  }
  steps.push_back(sending({"variables"}));
  for (const auto& [name, value] : variables) steps.back().command.text += fmt::format("{}={}{}", name, value, '\0');
  return steps;
}

Machine::Step Machine::starting(std::size_t host) const {
  const std::string deadline = attempt().deadline ? fmt::format("{:.0f}", std::ceil(*attempt().deadline)) : "";
  const std::string libtpu = is_rented(job_.request) ? job_.request.tpu.libtpu_version : "";
  return call(Words{"start", attempt().machine, deadline, libtpu} + launch_of(job_.request).command, {}, {}, host);
}

Machine::Step Machine::polling(std::int64_t log_offset, std::size_t host) const {
  return call({"poll", std::to_string(log_offset), std::to_string(Report::kLongestLog)}, {}, {}, host);
}

std::vector<Machine::Step> Machine::fetching() const {
  const Words unpack{"tar", "-xf", "-", "--no-same-owner", "--no-unquote", "-C", folder_.incoming()};
  return {call(Words{"fetch"} + job_.request.exclude, folder_.mirror_list(), folder_.parcel()),
          {{unpack, folder_.parcel()}}};
}

Machine::Step Machine::settling(bool job_goes_on) const {
  const char* lost = is_rented(job_.request) ? "all" : "folder";
  return call(Words{"settle", job_goes_on ? "nothing" : lost} + job_.request.exclude);
}

std::string Machine::run(const Step& step, const GiveUp& give_up) {
  Finished done = run_program(step.command, step.is_remote ? give_up : GiveUp());
  if (done.ok()) return std::move(done.output);
  if (done.code == Finished::kSshFailed || done.code == Finished::kGivenUp) {
    throw Trouble(Trouble::Kind::Disconnected, "the connection to the machine was lost");
  }
  throw Trouble(Trouble::Kind::Passing,
                fmt::format("{}: {}", step.is_remote ? "on the machine" : "here", done.complaint()));
}

}  // namespace kerata::jobs
