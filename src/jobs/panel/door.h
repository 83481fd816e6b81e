#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <string_view>

namespace kerata::jobs {

// Who may use the panel. A link that has been opened lives on in the browser's command line and history, so its secret
// is only a ticket: the page trades it for the key, and a new ticket takes its place.
class Door {
 public:
  Door();

  std::string ticket() const;
  // True for the key, and for the ticket until it is traded.
  bool admits(std::string_view secret) const;
  // The key, if this is the ticket.
  std::optional<std::string> trade(std::string_view secret);

 private:
  const std::string key_;
  mutable std::mutex mutex_;
  std::string ticket_;
};

}  // namespace kerata::jobs
