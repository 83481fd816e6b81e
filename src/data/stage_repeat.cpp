#include <limits>

#include "core/format.h"
#include "core/random.h"
#include "data/stage.h"

namespace kerata::data {
namespace {

class RepeatCursor final : public Cursor {
 public:
  RepeatCursor(const Stage& input, const Draw& draw, std::int64_t total) : input_(input), draw_(draw), total_(total) {}

  std::int64_t read(std::int64_t count, Rows& out) override {
    const std::int64_t round_size = input_.layout().elements;
    count = std::min(count, total_ - next_);
    for (const std::int64_t last = next_ + count; next_ < last;) {
      if (!round_) {
        round_ = input_.open({draw_.seed, hash_combine(draw_.round, next_ / round_size)});
        round_->skip(next_ % round_size);
      }
      next_ += round_->read(last - next_, out);
      if (next_ % round_size == 0) round_.reset();
    }
    return count;
  }

  void skip(std::int64_t count) override {
    if (count == 0) return;
    next_ += std::min(count, total_ - next_);
    round_.reset();
  }

 private:
  const Stage& input_;
  Draw draw_;
  std::int64_t total_;
  std::int64_t next_ = 0;
  std::unique_ptr<Cursor> round_;  // Opened when it is first read.
};

class RepeatStage final : public Stage {
 public:
  RepeatStage(const Layout& layout, StagePtr input) : Stage(layout), input_(std::move(input)) {}

  std::unique_ptr<Cursor> open(const Draw& draw) const override {
    const std::int64_t total = layout().endless ? std::numeric_limits<std::int64_t>::max() : layout().elements;
    return std::make_unique<RepeatCursor>(*input_, draw, total);
  }

 private:
  StagePtr input_;
};

}  // namespace

StagePtr make_repeat_stage(StagePtr input, std::optional<std::int64_t> count) {
  if (count && *count < 1)
    reject("Dataset::repeat: count must be at least 1, or left out for no end, but is {}", *count);
  Layout layout = input->layout();
  if (layout.endless) return input;
  layout.endless = !count;
  if (count) {
    if (__builtin_mul_overflow(layout.rows, *count, &layout.rows)) {
      reject("Dataset::repeat: {} rounds are too many to count; leave the count out for no end", *count);
    }
    layout.elements *= *count;
  }
  return std::make_shared<RepeatStage>(layout, std::move(input));
}

}  // namespace kerata::data
