#include <utility>

#include "core/format.h"
#include "core/memory.h"
#include "data/stage.h"

namespace kerata::data {
namespace {

// Groups elements of one row each.
class BatchCursor final : public Cursor {
 public:
  BatchCursor(std::unique_ptr<Cursor> input, const Batching& batching)
      : input_(std::move(input)), batching_(batching) {}

  std::int64_t read(std::int64_t count, Rows& out) override {
    std::int64_t done = 0;
    while (done < count && read_batch(out)) ++done;
    return done;
  }

  std::int64_t skip(std::int64_t count) override {
    started_ = started_ || count > 0;
    return batching_.batches_in(input_->skip(batching_.rows_in(count)));
  }

 private:
  bool read_batch(Rows& out) {
    if (!batching_.drop_remainder) return input_->read(batching_.size, out) > 0;
    Rows batch;
    const std::int64_t rows = input_->read(batching_.size, batch);
    if (!std::exchange(started_, true)) batching_.expect_a_batch_from(rows);
    if (rows == batching_.size) out.append(batch);
    return rows == batching_.size;
  }

  std::unique_ptr<Cursor> input_;
  Batching batching_;
  bool started_ = false;
};

// Any of the input's batches may be short, so even those that are skipped have to be read to be counted.
class UnbatchCursor final : public Cursor {
 public:
  explicit UnbatchCursor(std::unique_ptr<Cursor> input) : input_(std::move(input)) {}

  std::int64_t read(std::int64_t count, Rows& out) override {
    std::int64_t done = 0;
    while (done < count && (pending_.size() > 0 || input_->read(1, pending_) == 1)) {
      const std::int64_t rows = std::min(count - done, pending_.size());
      pending_.move_front(rows, out);
      done += rows;
    }
    return done;
  }

 private:
  std::unique_ptr<Cursor> input_;
  Rows pending_;
};

class BatchStage final : public Stage {
 public:
  BatchStage(const Layout& layout, StagePtr input, const Batching& batching)
      : Stage(layout), input_(std::move(input)), batching_(batching) {}

  std::unique_ptr<Cursor> open(const Draw& draw) const override {
    std::unique_ptr<Cursor> rows = input_->open(draw);
    if (input_->layout().batch_size) rows = unbatched(std::move(rows));
    return std::make_unique<BatchCursor>(std::move(rows), batching_);
  }

  StagePtr with_only(const std::shared_ptr<Share>& share) const override {
    return make_share_stage(input_, batching_, share);
  }

 private:
  StagePtr input_;
  Batching batching_;
};

// Repeated data can fill a batch of any size, and even listing the rows of a huge one would take minutes.
void check_batch_fits(const Layout& input, std::int64_t size) {
  const std::int64_t rows = input.endless ? size : std::min(size, input.rows.value_or(1));
  std::uint64_t row_bytes = sizeof(std::int32_t);
  if (input.source != nullptr) {
    for (const Array& x : input.source->x) row_bytes += x.stored().bytes().size() / x.rows();
  }
  const std::uint64_t bytes = std::min<std::uint64_t>(rows, UINT64_MAX / row_bytes) * row_bytes;
  require_memory(bytes, fmt::format("a batch of {} rows", rows));
}

}  // namespace

std::unique_ptr<Cursor> unbatched(std::unique_ptr<Cursor> input) {
  return std::make_unique<UnbatchCursor>(std::move(input));
}

void Batching::expect_a_batch_from(std::int64_t rows) const {
  if (batches_in(rows) > 0 || rows == 0) return;
  reject("Dataset::batch: drop_remainder leaves nothing, since {} rows do not fill a batch of {}", rows, size);
}

StagePtr make_batch_stage(StagePtr input, const Batching& wanted) {
  if (wanted.size < 1) reject("the batch size must be at least 1, but is {}", wanted.size);
  Layout layout = input->layout();
  check_batch_fits(layout, wanted.size);
  // Endless rows fill every batch, whatever the length of a round.
  const Batching batching{wanted.size, wanted.drop_remainder && !layout.endless};
  layout.batch_size = batching.size;
  layout.drops_remainder = layout.drops_remainder || batching.drop_remainder;
  layout.elements = std::nullopt;
  if (layout.rows) {
    batching.expect_a_batch_from(*layout.rows);
    layout.elements = batching.batches_in(*layout.rows);
    layout.rows = std::min(*layout.rows, batching.rows_in(*layout.elements));
  }
  return std::make_shared<BatchStage>(layout, std::move(input), batching);
}

}  // namespace kerata::data
