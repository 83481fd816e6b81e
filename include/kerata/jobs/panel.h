#pragma once

#include <memory>
#include <string>

#include "kerata/jobs/registry.h"

namespace kerata::jobs {

/// Serves a web page about the jobs on 127.0.0.1, from threads of its own, until it is destroyed. It tells
/// nothing to a client without a secret.
class Panel {
 public:
  /// Port 0 takes a free one. Throws an `InputError` if the port cannot be had.
  Panel(const Registry& registry, int port);
  /// Waits for the cancellations that the page has begun.
  ~Panel();

  int port() const;
  /// The page's address, with a secret that lets one browser in. Once that is used, this gives a new one.
  std::string link() const;

 private:
  class Server;
  std::unique_ptr<Server> server_;
};

}  // namespace kerata::jobs
