#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "kerata/dtype.h"

namespace kerata::backends {

// How the processes of one run, its ranks, compute together. Every rank must make the same calls in the same order,
// but for wait(), and from one thread at a time. Each call throws an Error if a rank that it needs has ended.
class Collectives {
 public:
  struct Ticket {
    int queue = 0;
    std::int64_t number = 0;
  };

  virtual ~Collectives() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  // Starts to replace each element by its sum over the ranks, which goes on while the caller computes. Every rank gets
  // the same bits. `elements` must be left alone until wait() has returned.
  virtual Ticket start_sum(std::span<std::byte> elements, DType dtype) = 0;
  virtual void wait(Ticket ticket) = 0;
  // For a rank that leaves a step halfway: the sums under way touch their memory no more, and every later call throws.
  virtual void abandon() = 0;

  // The rest return when they are done. This gives every rank the bytes of rank 0.
  virtual void broadcast(std::span<std::byte> bytes) = 0;
  // `all` gets each rank's `own`, in the order of the ranks.
  virtual void gather(std::span<const std::byte> own, std::span<std::byte> all) = 0;
  // The same for rank 0 alone. The others' `all` is empty.
  virtual void gather_to_first(std::span<const std::byte> own, std::span<std::byte> all) = 0;
  // `own` gets this rank's part of the sum of `all`. They hold float32.
  virtual void scatter_sum(std::span<const std::byte> all, std::span<std::byte> own) = 0;
};

// Each rank's value. `activity`, such as "training", completes "rank 0 is ...". If the ranks' activities differ, all
// throw, so starting with this keeps ranks that are out of step from hanging or mixing up their data.
std::vector<std::int64_t> exchange(Collectives& collectives, std::string_view activity, std::int64_t value);
bool all_equal(const std::vector<std::int64_t>& values);

}  // namespace kerata::backends
