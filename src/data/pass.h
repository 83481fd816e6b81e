#pragma once

#include <exception>

#include "data/stage.h"

namespace kerata::data {

// The end of a chain of cursors, where elements count as consumed.
class Pass {
 public:
  Pass(StagePtr stage, std::uint64_t seed, std::int64_t pass)
      : stage_(std::move(stage)),
        cursor_(stage_->open({seed, static_cast<std::uint64_t>(pass)})),
        position_{seed, pass, 0} {}

  const Batch* source() const { return stage_->layout().source; }
  const Dataset::Position& position() const { return position_; }

  std::optional<Rows> next() {
    Rows rows;
    if (advance([&] { return cursor_->read(1, rows); }) == 0) return std::nullopt;
    return rows;
  }

  std::int64_t skip(std::int64_t count) {
    return advance([&] { return cursor_->skip(count); });
  }

 private:
  // A cursor that has thrown may have lost rows, so it is not used again.
  template <class Step>
  std::int64_t advance(const Step& step) {
    if (failure_) std::rethrow_exception(failure_);
    try {
      const std::int64_t count = step();
      position_.elements += count;
      return count;
    } catch (...) {
      failure_ = std::current_exception();
      throw;
    }
  }

  StagePtr stage_;
  std::unique_ptr<Cursor> cursor_;
  Dataset::Position position_;
  std::exception_ptr failure_;
};

}  // namespace kerata::data
