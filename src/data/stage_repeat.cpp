#include "core/format.h"
#include "data/stage.h"

namespace kerata::data {
namespace {

// For rounds of a known length, which it can leap over.
class RepeatCursor final : public Cursor {
 public:
  RepeatCursor(const Stage& input, const Draw& draw, std::int64_t total) : input_(input), draw_(draw), total_(total) {}

  std::int64_t read(std::int64_t count, Rows& out) override {
    const std::int64_t round_size = *input_.layout().elements;
    count = std::min(count, total_ - next_);
    for (const std::int64_t last = next_ + count; next_ < last;) {
      if (!round_) {
        round_ = input_.open(draw_.in_round(next_ / round_size));
        round_->skip(next_ % round_size);
      }
      next_ += round_->read(last - next_, out);
      if (next_ % round_size == 0) round_.reset();
    }
    return count;
  }

  std::int64_t skip(std::int64_t count) override {
    count = std::min(count, total_ - next_);
    const std::int64_t round_size = *input_.layout().elements;
    if (round_ && count < round_size - next_ % round_size) {
      round_->skip(count);
    } else {
      round_.reset();
    }
    next_ += count;
    return count;
  }

 private:
  const Stage& input_;
  Draw draw_;
  std::int64_t total_;
  std::int64_t next_ = 0;
  std::unique_ptr<Cursor> round_;  // Opened when it is first read.
};

// For rounds whose length shows only at their end.
class OpenEndedRepeatCursor final : public Cursor {
 public:
  OpenEndedRepeatCursor(const Stage& input, const Draw& draw, std::int64_t rounds)
      : input_(input), draw_(draw), rounds_(rounds) {}

  std::int64_t read(std::int64_t count, Rows& out) override {
    return across_rounds(count, [&](std::int64_t left) { return round_->read(left, out); });
  }

  std::int64_t skip(std::int64_t count) override {
    return across_rounds(count, [&](std::int64_t left) { return round_->skip(left); });
  }

 private:
  template <class Advance>
  std::int64_t across_rounds(std::int64_t count, const Advance& advance) {
    std::int64_t done = 0;
    while (done < count && (round_ || opened_ < rounds_)) {
      const bool is_new = !round_;
      if (is_new) round_ = input_.open(draw_.in_round(opened_++));
      const std::int64_t found = advance(count - done);
      if (is_new && found == 0) reject("Dataset::repeat: the data has no rows");
      done += found;
      if (done < count) round_.reset();
    }
    return done;
  }

  const Stage& input_;
  Draw draw_;
  std::int64_t rounds_;
  std::int64_t opened_ = 0;
  std::unique_ptr<Cursor> round_;
};

class RepeatStage final : public Stage {
 public:
  RepeatStage(const Layout& layout, StagePtr input, std::int64_t rounds)
      : Stage(layout), input_(std::move(input)), rounds_(rounds) {}

  std::unique_ptr<Cursor> open(const Draw& draw) const override {
    if (!layout().elements) return std::make_unique<OpenEndedRepeatCursor>(*input_, draw, rounds_);
    return std::make_unique<RepeatCursor>(*input_, draw, layout().endless ? kAllElements : *layout().elements);
  }

 private:
  StagePtr input_;
  std::int64_t rounds_;
};

}  // namespace

StagePtr make_repeat_stage(StagePtr input, std::optional<std::int64_t> count) {
  if (count && *count < 1)
    reject("Dataset::repeat: count must be at least 1, or left out for no end, but is {}", *count);
  Layout layout = input->layout();
  if (layout.endless) return input;
  layout.endless = !count;
  for (std::optional<std::int64_t>* total : {&layout.rows, &layout.elements}) {
    if (count && *total && __builtin_mul_overflow(**total, *count, &**total)) {
      reject("Dataset::repeat: {} rounds are too many to count; leave the count out for no end", *count);
    }
  }
  return std::make_shared<RepeatStage>(layout, std::move(input), count.value_or(kAllElements));
}

}  // namespace kerata::data
