#pragma once

#include "backends/cpu/runtime/step.h"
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

// Rows of the batch that go through the steps together, and what their worker works with.
struct RowGroup {
  RowGroup(const Frame& frame, std::byte* scratch, std::int64_t row, std::int64_t rows)
      : frame(frame), scratch(scratch), row(row), rows(rows) {}

  float* buffer(std::int64_t offset) const { return reinterpret_cast<float*>(scratch + offset); }

  const Frame& frame;
  std::byte* scratch;
  std::int64_t row, rows;
  Lookahead ahead;
};

}  // namespace kerata::backends::cpu::recurrent
