#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "kerata/device.h"
#include "kerata/variable.h"

namespace kerata::tensor {

// What the processes of a placement tell each other outside a step. With one process, each call is trivial.
// Every rank must make the same calls in the same order, which `activity` checks: see backends::exchange.
class Ranks {
 public:
  explicit Ranks(const Placement& placement) : placement_(placement), collectives_(placement.collectives()) {}

  bool are_several() const { return collectives_ != nullptr; }
  bool is_first() const;

  // Each rank's value.
  std::vector<std::int64_t> exchange(std::string_view activity, std::int64_t value) const;
  bool any(std::string_view activity, bool value) const;
  std::int64_t least(std::string_view activity, std::int64_t value) const;
  bool all_equal(std::string_view activity, std::int64_t value) const;

  // Rank 0's.
  std::string broadcast(std::string_view activity, std::string text) const;
  Array broadcast(std::string_view activity, const Array& array) const;
  // Each rank's. They must have one shape and type.
  Arrays gather(std::string_view activity, const Array& array) const;
  std::vector<std::string> gather(std::string_view activity, const std::string& text) const;
  // The values of all replicas, from those of this rank's.
  Tensors gather_replicas(std::string_view activity, const Tensors& own) const;

  // Gives the variables the values that they have on rank 0. Only those that differ are sent.
  void synchronize(const Variables& variables) const;
  // Runs `work` on rank 0 alone. If it throws an Error, so does every rank.
  void on_first(std::string_view activity, const std::function<void()>& work) const;

 private:
  Placement placement_;
  backends::Collectives* collectives_;
};

}  // namespace kerata::tensor
