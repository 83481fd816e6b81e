#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "jobs/process.h"
#include "kerata/error.h"
#include "kerata/jobs/job.h"

namespace kerata::jobs {

// A failure of a provider or of a machine, sorted by what is to be done about it.
class Trouble : public Error {
 public:
  enum class Kind {
    Passing,       // Worth another try.
    Disconnected,  // The machine may be gone.
    NoCapacity,
    Quota,
    Refused,  // No use in trying again.
  };

  Trouble(Kind kind, const std::string& message, bool seems_to_have_no_effect = false)
      : Error(message), kind(kind), seems_to_have_no_effect(seems_to_have_no_effect) {}

  Kind kind;
  bool seems_to_have_no_effect;  // The call was refused before it began.
};

enum class Presence {
  Absent,
  Foreign,   // It has the name, but not this job's label.
  Changing,  // Being created, repaired or deleted.
  Ready,
  Lost,       // It is listed, but will never run again.
  Unhealthy,  // It may still answer, but its accelerator is being taken away.
};

// Where one job gets its machines. A call that fails throws a Trouble.
class Provider {
 public:
  // The commands of a machine's life, for a dry run.
  struct Plan {
    std::vector<Command> before;
    std::vector<Command> after;
  };

  virtual ~Provider() = default;

  // Returns when the machine is ready. It carries the job's label, and deletes itself at the deadline if it can.
  // `give_up` ends only a wait in a queue: a machine cannot be deleted while it is made.
  virtual void create(const Attempt& attempt, const GiveUp& give_up) = 0;
  virtual Presence inspect(const std::string& machine) = 0;
  // Only for a machine that inspect() has shown to be this job's.
  virtual void remove(const std::string& machine) = 0;
  virtual Plan plan(const Attempt& attempt) const = 0;

  // Opens the way that on_machine() takes.
  virtual void connect(const std::string& machine, const GiveUp& give_up) = 0;
  // Once connected. Throws a Trouble if the machine could not delete itself.
  virtual void check_timer(const std::string& machine, const GiveUp& give_up) const = 0;
  // What to run here so that `words` run there. It exits with 255 if the connection fails.
  virtual Words on_machine(const Words& words, std::size_t host) const = 0;
  // A slice has several hosts. These are their addresses on their own network, once it has been seen to be ready.
  virtual Words hosts() const { return {"localhost"}; }
  // The folder there that the job may fill.
  virtual std::string folder_on(const std::string& machine) const = 0;
};

std::unique_ptr<Provider> make_local_provider(const Job& job, const std::filesystem::path& job_folder);
std::unique_ptr<Provider> make_tpu_provider(const Job& job);

}  // namespace kerata::jobs
