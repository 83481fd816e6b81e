#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string_view>
#include <utility>

#include "core/format.h"

namespace kerata::backends::remote {

// A limit on the memory of one client, within that of all clients.
class Budget {
 public:
  // Bytes that count against a budget, and its parent, while this lives.
  class Share {
   public:
    Share() = default;
    Share(Budget& budget, std::uint64_t bytes) : budget_(&budget), bytes_(bytes) {}
    Share(Share&& other) noexcept : budget_(std::exchange(other.budget_, nullptr)), bytes_(other.bytes_) {}
    Share& operator=(Share other) noexcept {
      std::swap(budget_, other.budget_);
      std::swap(bytes_, other.bytes_);
      return *this;
    }
    ~Share() {
      for (Budget* budget = budget_; budget != nullptr; budget = budget->parent_) budget->used_ -= bytes_;
    }

   private:
    Budget* budget_ = nullptr;
    std::uint64_t bytes_ = 0;
  };

  explicit Budget(std::uint64_t limit, Budget* parent = nullptr) : limit_(limit), parent_(parent) {}

  std::uint64_t limit() const { return limit_; }
  std::uint64_t used() const { return used_; }

  // Throws an InputError about `what` if there is not that much left.
  Share take(std::uint64_t bytes, std::string_view what) {
    // Nothing is counted until it is known to fit, or one client's refused request could crowd out another's.
    const std::scoped_lock lock(parent_ != nullptr ? parent_->taking_ : taking_);
    for (const Budget* budget = this; budget != nullptr; budget = budget->parent_) {
      if (const std::uint64_t used = budget->used_; bytes > budget->limit_ - used) {
        reject("{} does not fit the worker: it needs {} beside the {} in use, and {} may use {}", what,
               format_bytes(bytes), format_bytes(used), budget->parent_ != nullptr ? "a client" : "all clients",
               format_bytes(budget->limit_));
      }
    }
    for (Budget* budget = this; budget != nullptr; budget = budget->parent_) budget->used_ += bytes;
    return {*this, bytes};
  }

 private:
  std::uint64_t limit_;
  Budget* parent_;
  std::atomic<std::uint64_t> used_ = 0;
  std::mutex taking_;
};

}  // namespace kerata::backends::remote
