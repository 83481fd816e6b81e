#include <limits>

#include "core/format.h"
#include "core/memory.h"
#include "data/shuffling.h"

namespace kerata::data {
namespace {

// Reads its input a window at a time, and hands each window out permuted. A finite input is one window.
class ShuffleCursor final : public Cursor {
 public:
  ShuffleCursor(std::unique_ptr<Cursor> input, const Layout& layout, std::uint64_t key)
      : input_(std::move(input)),
        window_size_(layout.elements.value_or(kAllElements)),
        single_numbers_(layout.source != nullptr && !layout.batch_size),
        key_(key) {}

  std::int64_t read(std::int64_t count, Rows& out) override {
    std::int64_t done = 0;
    while (done < count && (next_ < filled_ || refill())) {
      const std::int64_t last = next_ + std::min(count - done, filled_ - next_);
      if (single_numbers_) {
        out.numbers.insert(out.numbers.end(), singles_.numbers.begin() + next_, singles_.numbers.begin() + last);
      } else {
        for (std::int64_t i = next_; i < last; ++i) out.append(elements_[i]);
      }
      done += last - next_;
      next_ = last;
    }
    return done;
  }

  std::int64_t skip(std::int64_t count) override {
    std::int64_t done = std::min(count, filled_ - next_);
    next_ += done;
    const std::int64_t whole_windows = (count - done) / window_size_;
    const std::int64_t rest = (count - done) % window_size_;
    done += input_->skip(whole_windows * window_size_);
    windows_ += whole_windows;
    if (rest > 0 && refill()) done += next_ = std::min(rest, filled_);
    return done;
  }

 private:
  bool refill() {
    const RandomStream random(hash_combine(key_, windows_++));
    singles_.numbers.clear();
    elements_.clear();
    if (single_numbers_) {
      filled_ = input_->read(window_size_, singles_);
      permute(singles_.numbers, random);
    } else {
      for (Rows rows; std::ssize(elements_) < window_size_ && input_->read(1, rows) == 1; rows = {}) {
        elements_.push_back(std::move(rows));
      }
      filled_ = std::ssize(elements_);
      permute(elements_, random);
    }
    next_ = 0;
    return filled_ > 0;
  }

  std::unique_ptr<Cursor> input_;
  std::int64_t window_size_;
  bool single_numbers_;  // The usual case: the window is `singles_`, with no allocation for each element.
  std::uint64_t key_;
  Rows singles_;
  std::vector<Rows> elements_;
  std::int64_t windows_ = 0;
  std::int64_t filled_ = 0;
  std::int64_t next_ = 0;
};

bool needs_buffer(const Layout& layout) { return layout.streamed || (layout.endless && !layout.elements); }

class ShuffleStage final : public Stage {
 public:
  ShuffleStage(const Layout& layout, StagePtr input, const Shuffling& shuffling)
      : Stage(layout), input_(std::move(input)), shuffling_(shuffling) {}

  std::unique_ptr<Cursor> open(const Draw& draw) const override {
    const std::uint64_t pass_key = hash_combine(shuffling_.seed.value_or(draw.seed), draw.round);
    const std::uint64_t key = hash_combine(pass_key, layout().shuffles);
    if (!needs_buffer(layout())) return std::make_unique<ShuffleCursor>(input_->open(draw), layout(), key);
    return buffered_shuffle(input_->open({draw.seed, draw.round, scramble(key)}), layout(), shuffling_.buffer_size,
                            key);
  }

 private:
  StagePtr input_;
  Shuffling shuffling_;
};

}  // namespace

StagePtr make_shuffle_stage(StagePtr input, const Shuffling& shuffling) {
  if (StagePtr cheaper = input->with_shuffled_input(shuffling)) return cheaper;
  Layout layout = input->layout();
  if (!needs_buffer(layout)) {
    const std::int64_t rows = layout.rows.value_or(layout.elements.value_or(0));
    if (rows > std::numeric_limits<std::int32_t>::max()) {
      reject("Dataset::shuffle: {} rows are too many to permute; call shuffle before repeat", rows);
    }
    require_memory(rows * sizeof(std::int32_t), "Dataset::shuffle: the permutation");
  }
  ++layout.shuffles;
  return std::make_shared<ShuffleStage>(layout, std::move(input), shuffling);
}

}  // namespace kerata::data
