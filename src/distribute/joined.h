#pragma once

#include "backends/hosts.h"

namespace kerata::distribute {

// Whether the environment names a coordinator.
bool is_on_listed_host();
// Joins the other hosts at the first call: those that the environment lists, or else MPI's ranks. Null if there are
// none.
backends::Hosts* join_hosts();
// Null until then.
backends::Hosts* joined_hosts();

// Rank 0 tells how the run goes. But a warning may be about one host's files or hardware, so every rank shows its own.
void log_only_warnings(int rank);

}  // namespace kerata::distribute
