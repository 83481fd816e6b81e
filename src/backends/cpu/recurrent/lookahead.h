#pragma once

#include "backends/cpu/simd/prefetches.h"

namespace kerata::backends::cpu::recurrent {

// Memory that is wanted soon, in that order. Each product fetches a share that suits its size.
class Lookahead {
 public:
  // For products of so many multiply-adds in all.
  void restart(std::int64_t work) {
    list.clear();
    taken_ = 0;
    work_left_ = work;
  }

  simd::Prefetches take(std::int64_t work) {
    const simd::Prefetches rest = list.addresses().subspan(taken_);
    const std::int64_t count = work < work_left_ ? std::ssize(rest) * work / work_left_ : std::ssize(rest);
    taken_ += count;
    work_left_ -= work;
    return rest.first(count);
  }

  simd::PrefetchList list;

 private:
  std::int64_t taken_ = 0, work_left_ = 0;
};

}  // namespace kerata::backends::cpu::recurrent
