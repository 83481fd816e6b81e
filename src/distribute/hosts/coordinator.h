#pragma once

#include <httplib.h>
#include <thread>
#include "distribute/hosts/meeting.h"

namespace kerata::distribute {

// Serves a Meeting over HTTP, to those who know the secret. It lasts until the process exits.
class Coordinator {
 public:
  // Throws an InputError if it cannot listen.
  explicit Coordinator(const Roster& roster);

  int port() const { return port_; }
  Meeting& meeting() { return meeting_; }

 private:
  using Action = std::function<void(const httplib::Request&, httplib::Response&)>;
  void route(const std::string& path, Action action);

  int hosts_;
  Meeting meeting_;
  httplib::Server server_;
  int port_;
};

}  // namespace kerata::distribute
