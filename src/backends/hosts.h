#pragma once

#include <chrono>
#include <optional>
#include <string>
#include "backends/collectives.h"
#include "kerata/error.h"

namespace kerata::backends {

// Processes on several hosts, whose accelerators sum among themselves. Their plugins find each other through a store,
// which any thread may use at any time.
class Hosts : public Collectives {
 public:
  virtual void put(const std::string& key, const std::string& value) = 0;
  // Nothing if no host has put it in time.
  virtual std::optional<std::string> get(const std::string& key, std::chrono::milliseconds patience) = 0;

  Ticket start_sum(std::span<std::byte>, DType) final { reject_sum(); }
  void wait(Ticket) final { reject_sum(); }
  void scatter_sum(std::span<const std::byte>, std::span<std::byte>) final { reject_sum(); }
  void abandon() final {}

 private:
  [[noreturn]] static void reject_sum() { throw Error("hosts leave their sums to their accelerators"); }
};

}  // namespace kerata::backends
