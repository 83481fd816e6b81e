#pragma once

#include <optional>
#include <string>

#include "jobs/ledger.h"
#include "jobs/machine.h"

namespace kerata::jobs {

// Nothing can be done with the machine until the user has mended something, such as a login. Ending the job would not
// end the machine, or would lose work that is only there, so the job is left to be resumed.
class Stranded : public Error {
 public:
  using Error::Error;
};

// Stays with the last attempt's machine, over any number of connections, until that attempt has an outcome.
class Attendant {
 public:
  // `is_new` if this runner has just made the machine.
  Attendant(Ledger& ledger, Provider& provider, const JobFolder& folder, bool is_new);

  // Returns what the provider has said of the machine, if that is why the attempt is over.
  std::optional<Presence> attend();

 private:
  // Whether the machine can be connected to. If it never will be, ends the attempt.
  bool is_ready();
  void handle_trouble(const Trouble& trouble, bool was_ready);
  void follow();
  void record_log(const Report& report);
  void fetch_if_due();
  Fetched fetch(const GiveUp& give_up);
  void fetch_the_rest(const Report& report);
  std::string with_unfetched(const Trouble& trouble) const;
  bool has_become_unhealthy();
  void judge(const Report& report);
  void lose_machine(const std::string& why);

  Attempt& attempt() { return ledger_.attempt(); }

  Ledger& ledger_;
  const Request& request_;
  Provider& provider_;
  Machine machine_;

  std::optional<Presence> presence_;  // From the last call to the provider, if that was just now.
  bool is_unused_;                    // The command is known not to have run on the machine.
  bool has_succeeded_ = false;
  bool is_unhealthy_ = false;
  Words missed_;  // The files that the user has been told of.
  GiveUp time_to_fetch_;
  GiveUp time_to_inspect_;
  GiveUp out_of_patience_;      // Set once the command has been told to stop.
  int troubles_ = 0;            // Since the last login.
  int failed_connections_ = 0;  // Since one last did all that was due.
};

}  // namespace kerata::jobs
