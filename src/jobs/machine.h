#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "jobs/job_folder.h"
#include "jobs/mirror.h"
#include "jobs/provider.h"

namespace kerata::jobs {

// What a machine says of its command.
struct Report {
  static constexpr std::size_t kLongestLog = 1 << 20;

  std::string phase;  // One of those that machine.sh prints.
  std::int64_t exit_code = 0;
  std::string log;
  std::string elsewhere{};  // If the phase is that of another host than the first: which, and its last words.

  bool is_over() const { return phase != "new" && phase != "preparing" && phase != "running"; }
  bool has_more_log() const { return log.size() == kLongestLog; }
};

// The runner's side of machine.sh. A call that fails there throws a Trouble, and any call may be made again.
// Of a slice, every host runs the command, and only the first one's log and files count.
class Machine {
 public:
  Machine(const Provider& provider, const Job& job, const JobFolder& folder)
      : provider_(provider), job_(job), folder_(folder) {}

  // Comes first on each connection.
  void greet() const;
  // Sends Kerata, the inputs and the mirror, and starts the command.
  void start(const GiveUp& give_up) const;
  Report poll(std::int64_t log_offset) const;
  // Updates the mirror.
  Fetched fetch(const GiveUp& give_up) const;
  // The paths that the next fetch has to bring.
  Words unfetched() const;
  // Once the command is over, takes in its files beside the working folder, and makes all readable and its links good
  // elsewhere. Unless the job goes on, it also takes in the work that a link leads to. Returns the paths that are no
  // files, such as pipes.
  Words settle(bool job_goes_on) const;
  void stop() const;

  // All of the above that a job without mishaps needs, for a dry run.
  std::vector<Command> plan() const;

 private:
  // A command, and whether it runs on the machine.
  struct Step {
    Command command;
    bool is_remote = false;
  };

  const Attempt& attempt() const { return job_.attempts.back(); }
  Step call(const Words& arguments, const std::filesystem::path& input = {}, const std::filesystem::path& output = {},
            std::size_t host = 0) const;
  // Calls `work` with the number of each host from `first` on, all at once.
  void on_hosts(std::size_t first, const std::function<void(std::size_t)>& work) const;
  Report poll_host(std::size_t host, std::int64_t log_offset) const;
  std::optional<Report> failure_elsewhere() const;
  Fetched fetch_once(const GiveUp& give_up) const;
  Step greeting(std::size_t host) const;
  std::vector<Step> preparing(std::size_t host, const std::string& secret) const;
  Step starting(std::size_t host) const;
  Step polling(std::int64_t log_offset, std::size_t host) const;
  std::vector<Step> fetching() const;
  Step settling(bool job_goes_on) const;
  static std::string run(const Step& step, const GiveUp& give_up);

  const Provider& provider_;
  const Job& job_;
  const JobFolder& folder_;
  mutable GiveUp time_to_poll_others_;
};

}  // namespace kerata::jobs
