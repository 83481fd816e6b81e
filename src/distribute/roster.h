#pragma once

#include <functional>
#include <string>
#include "backends/hosts.h"

namespace kerata::distribute {

// How one host finds the others. Host 0 runs the coordinator.
struct Roster {
  int hosts = 1, host = 0;
  std::string address;  // Host 0's.
  int port = 0;         // If 0, host 0 takes a free one.
  std::string secret;
  double seconds_to_join = 0, seconds_of_silence = 0;
  // Gives every host the port of host 0, once that listens.
  std::function<int(int)> share_port = [](int port) { return port; };
};

// Returns when all have come. From then on, a host that dies or falls silent ends this process, with a message.
extern "C" backends::Hosts* kerata_join_hosts(const Roster& roster);

}  // namespace kerata::distribute
