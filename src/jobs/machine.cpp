#include "jobs/machine.h"

#include <cmath>
#include <sstream>

#include "jobs/embedded.h"
#include "jobs/luggage.h"
#include "jobs/variables.h"

namespace kerata::jobs {
namespace {

constexpr double kSecondsForACall = 120;

}  // namespace

void Machine::greet() const { run(greeting(), after_seconds(kSecondsForACall)); }

void Machine::start(const GiveUp& give_up) const {
  forget_mirror_list(folder_);  // It is another machine's.
  for (const Step& step : starting()) run(step, give_up);
}

Report Machine::poll(std::int64_t log_offset) const {
  const std::string answer = run(polling(log_offset), after_seconds(kSecondsForACall));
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
  for (const auto& steps :
       {std::vector{greeting()}, starting(), std::vector{polling(0), settling(false)}, fetching()}) {
    for (const Step& step : steps) commands.push_back(step.command);
  }
  return commands;
}

Machine::Step Machine::call(const Words& arguments, const std::filesystem::path& input,
                            const std::filesystem::path& output) const {
  const Words script{"bash", provider_.folder_on(attempt().machine) + "/machine.sh"};
  return {{provider_.on_machine(script + arguments), input, output}, true};
}

Machine::Step Machine::greeting() const {
  // By renaming, because a supervisor may be reading the script.
  const Words words{"sh", "-c", R"(mkdir -p -m 700 "$1" && cd "$1" && cat > new.sh && mv new.sh machine.sh)", "sh",
                    provider_.folder_on(attempt().machine)};
  return {{.words = provider_.on_machine(words), .text = kerata_machine_sh}, true};
}

std::vector<Machine::Step> Machine::starting() const {
  const Request& request = job_.request;
  std::vector<Step> steps{sends_kerata(request) ? call({"install"}, folder_.archive()) : call({"link", own_prefix()})};
  if (!request.files.empty()) steps.push_back(call({"unpack", "work"}, folder_.inputs()));
  if (!request.setup.empty()) steps.push_back(call({"setup"}, folder_.setup()));
  if (attempt().number > 1) {
    steps.push_back({{{"tar", "-cf", "-", "--no-unquote", "-C", folder_.mirror(), "."}, {}, folder_.parcel()}});
    steps.push_back(call({"unpack", "restore"}, folder_.parcel()));
  }
  const std::string deadline = attempt().deadline ? fmt::format("{:.0f}", std::ceil(*attempt().deadline)) : "";
  const std::string libtpu = is_rented(request) ? request.tpu.libtpu_version : "";
  const Launch launch = launch_of(request);
  steps.push_back(call({"variables"}));
  for (const auto& [name, value] : launch.variables)
    steps.back().command.text += fmt::format("{}={}{}", name, value, '\0');
  steps.push_back(call(Words{"start", attempt().machine, deadline, libtpu} + launch.command));
  return steps;
}

Machine::Step Machine::polling(std::int64_t log_offset) const {
  return call({"poll", std::to_string(log_offset), std::to_string(Report::kLongestLog)});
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
