#include "core/format.h"
#include "core/memory.h"
#include "data/stage.h"

namespace kerata::data {
namespace {

// Groups elements of one row each.
class BatchCursor final : public Cursor {
 public:
  BatchCursor(std::unique_ptr<Cursor> input, std::int64_t size) : input_(std::move(input)), size_(size) {}

  std::int64_t read(std::int64_t count, Rows& out) override {
    std::int64_t done = 0;
    while (done < count && input_->read(size_, out) > 0) ++done;
    return done;
  }

  std::int64_t skip(std::int64_t count) override {
    const std::int64_t rows = input_->skip(count > kAllElements / size_ ? kAllElements : count * size_);
    return rows == 0 ? 0 : (rows - 1) / size_ + 1;
  }

 private:
  std::unique_ptr<Cursor> input_;
  std::int64_t size_;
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
  BatchStage(const Layout& layout, StagePtr input) : Stage(layout), input_(std::move(input)) {}

  std::unique_ptr<Cursor> open(const Draw& draw) const override {
    std::unique_ptr<Cursor> rows = input_->open(draw);
    if (input_->layout().batch_size) rows = unbatched(std::move(rows));
    return std::make_unique<BatchCursor>(std::move(rows), *layout().batch_size);
  }

  StagePtr with_only(const std::shared_ptr<Share>& share) const override {
    return make_share_stage(input_, *layout().batch_size, share);
  }

 private:
  StagePtr input_;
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

StagePtr make_batch_stage(StagePtr input, std::int64_t size) {
  if (size < 1) reject("the batch size must be at least 1, but is {}", size);
  Layout layout = input->layout();
  check_batch_fits(layout, size);
  layout.batch_size = size;
  layout.elements = layout.rows ? std::optional((*layout.rows - 1) / size + 1) : std::nullopt;
  return std::make_shared<BatchStage>(layout, std::move(input));
}

}  // namespace kerata::data
