#include <unistd.h>

#include <csignal>
#include <fstream>

#include "core/format.h"
#include "jobs/provider.h"

namespace kerata::jobs {
namespace {

// A machine is a folder within the job's own, and the processes that have its name in their environment.
class LocalProvider : public Provider {
 public:
  explicit LocalProvider(std::filesystem::path job_folder) : job_folder_(std::move(job_folder)) {}

  void create(const Attempt& attempt) override { run(creation(attempt.machine)); }

  Presence inspect(const std::string& machine) override {
    if (std::filesystem::exists(folder_on(machine))) return Presence::Ready;
    return processes_of(machine).empty() ? Presence::Absent : Presence::Lost;
  }

  void remove(const std::string& machine) override {
    const GiveUp too_long = after_seconds(10);
    for (std::vector<pid_t> left; !(left = processes_of(machine)).empty(); sleep_seconds(0.01)) {
      if (too_long()) throw Trouble(Trouble::Kind::Passing, fmt::format("process {} does not end", left.front()));
      for (const pid_t process : left) kill(process, SIGKILL);
    }
    run_program({{"chmod", "-R", "u+rwX", "--", folder_on(machine)}});  // A read-only folder cannot be emptied.
    run(removal(machine));
  }

  Plan plan(const Attempt& attempt) const override { return {{creation(attempt.machine)}, {removal(attempt.machine)}}; }

  void connect(const std::string& /*machine*/, const GiveUp& /*give_up*/) override {}
  Words on_machine(const Words& words) const override { return words; }
  std::string folder_on(const std::string& machine) const override { return job_folder_ / machine; }

 private:
  Command creation(const std::string& machine) const { return {{"mkdir", "--", folder_on(machine)}}; }
  Command removal(const std::string& machine) const { return {{"rm", "-rf", "--", folder_on(machine)}}; }

  static void run(const Command& command) {
    if (const Finished done = run_program(command); !done.ok()) throw Trouble(Trouble::Kind::Refused, done.complaint());
  }

  // A process id that was written down may since have gone to another process. This mark cannot.
  static std::vector<pid_t> processes_of(const std::string& machine) {
    const std::string mark = "KERATA_MACHINE=" + machine;
    std::vector<pid_t> found;
    for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
      const std::string name = entry.path().filename();
      if (name.find_first_not_of("0123456789") != std::string::npos || std::stoi(name) == getpid()) continue;
      std::ifstream environment(entry.path() / "environ");
      for (std::string variable; std::getline(environment, variable, '\0');) {
        if (variable == mark) found.push_back(std::stoi(name));
      }
    }
    return found;
  }

  std::filesystem::path job_folder_;
};

}  // namespace

std::unique_ptr<Provider> make_local_provider(const std::filesystem::path& job_folder) {
  return std::make_unique<LocalProvider>(job_folder);
}

}  // namespace kerata::jobs
