#include "jobs/panel/door.h"

#include <random>

#include "core/format.h"

namespace kerata::jobs {
namespace {

std::string new_secret() {
  std::random_device random("/dev/urandom");
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

// In a time that does not tell how much of a guess is right.
bool is_same_secret(std::string_view guess, std::string_view secret) {
  if (guess.size() != secret.size()) return false;
  int difference = 0;
  for (std::size_t i = 0; i < secret.size(); ++i) difference |= guess[i] ^ secret[i];
  return difference == 0;
}

}  // namespace

Door::Door() : key_(new_secret()), ticket_(new_secret()) {}

std::string Door::ticket() const {
  const std::scoped_lock lock(mutex_);
  return ticket_;
}

bool Door::admits(std::string_view secret) const {
  return is_same_secret(secret, key_) || is_same_secret(secret, ticket());
}

std::optional<std::string> Door::trade(std::string_view secret) {
  const std::scoped_lock lock(mutex_);
  if (!is_same_secret(secret, ticket_)) return std::nullopt;
  ticket_ = new_secret();
  return key_;
}

}  // namespace kerata::jobs
