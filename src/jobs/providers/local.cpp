#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "core/format.h"
#include "jobs/provider.h"

namespace kerata::jobs {
namespace {

// A machine is a folder within the job's own, and the processes that bear one of two marks: its name in their
// environment, and the job's own number as their limit on file locks. Linux does not apply that limit, and it is
// inherited through `env -i` and `setsid`.
class LocalProvider : public Provider {
 public:
  LocalProvider(const Job& job, std::filesystem::path job_folder)
      : job_folder_(std::move(job_folder)), lock_limit_(std::stoull(job.token, nullptr, 16) >> 2 | 1ULL << 62) {}

  void create(const Attempt& attempt, const GiveUp& /*give_up*/) override { run(creation(attempt.machine)); }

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
  void check_timer(const std::string& /*machine*/, const GiveUp& /*give_up*/) const override {}
  Words on_machine(const Words& words, std::size_t /*host*/) const override {
    return Words{"prlimit", fmt::format("--locks={}:", lock_limit_), "--"} + words;
  }
  std::string folder_on(const std::string& machine) const override { return job_folder_ / machine; }

 private:
  Command creation(const std::string& machine) const { return {{"mkdir", "--", folder_on(machine)}}; }
  Command removal(const std::string& machine) const { return {{"rm", "-rf", "--", folder_on(machine)}}; }

  static void run(const Command& command) {
    if (const Finished done = run_program(command); !done.ok()) throw Trouble(Trouble::Kind::Refused, done.complaint());
  }

  // A process id that was written down may since have gone to another process. A mark cannot.
  std::vector<pid_t> processes_of(const std::string& machine) const {
    std::vector<pid_t> found;
    for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
      const std::string name = entry.path().filename();
      if (name.find_first_not_of("0123456789") != std::string::npos) continue;
      const pid_t process = std::stoi(name);
      if (process == getpid()) continue;
      if (has_variable(entry, "KERATA_MACHINE=" + machine) || (has_limit(process) && !is_zombie(entry))) {
        found.push_back(process);
      }
    }
    return found;
  }

  static bool has_variable(const std::filesystem::path& process, const std::string& wanted) {
    std::ifstream environment(process / "environ");
    for (std::string variable; std::getline(environment, variable, '\0');) {
      if (variable == wanted) return true;
    }
    return false;
  }

  bool has_limit(pid_t process) const {
    rlimit limit{};
    return prlimit(process, RLIMIT_LOCKS, nullptr, &limit) == 0 && limit.rlim_cur == lock_limit_;
  }

  static bool is_zombie(const std::filesystem::path& process) {
    std::string status;
    std::getline(std::ifstream(process / "status"), status, '\0');
    return status.find("\nState:\tZ") != std::string::npos;
  }

  std::filesystem::path job_folder_;
  rlim_t lock_limit_;
};

}  // namespace

std::unique_ptr<Provider> make_local_provider(const Job& job, const std::filesystem::path& job_folder) {
  return std::make_unique<LocalProvider>(job, job_folder);
}

}  // namespace kerata::jobs
