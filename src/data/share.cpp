#include "data/share.h"

#include <algorithm>

#include "data/stage.h"

namespace kerata::data {
namespace {

// Over elements of one row each.
class ShareCursor final : public Cursor {
 public:
  ShareCursor(std::unique_ptr<Cursor> input, std::int64_t batch_size, Share& share)
      : input_(std::move(input)), batch_size_(batch_size), share_(share) {}

  std::int64_t read(std::int64_t count, Rows& out) override {
    std::int64_t done = 0;
    while (done < count && read_share(out)) ++done;
    return done;
  }

  std::int64_t skip(std::int64_t count) override {
    const std::int64_t rows = input_->skip(count > kAllElements / batch_size_ ? kAllElements : count * batch_size_);
    const std::int64_t batches = rows == 0 ? 0 : (rows - 1) / batch_size_ + 1;
    next_ += batches;
    return batches;
  }

 private:
  bool read_share(Rows& out) {
    const std::int64_t first = std::min(share_.first, batch_size_), last = std::min(first + share_.size, batch_size_);
    Rows own;
    std::int64_t rows = 0;
    // A share shows itself to be empty only once the rows that could have stood in for it are passed.
    if (spare_.size() == 0) {
      rows = input_->read(1, spare_);
      if (first == 0) own = spare_;
    }
    if (rows < first) rows += input_->skip(first - rows);
    if (rows >= first && rows < last) rows += input_->read(last - rows, own);
    if (rows >= last && rows < batch_size_) rows += input_->skip(batch_size_ - rows);
    if (rows == 0) return false;
    if (rows < batch_size_) {
      share_.short_rows = rows;
      share_.short_batch = next_;
    }
    out.append(own.size() > 0 ? own : spare_);
    ++next_;
    return true;
  }

  std::unique_ptr<Cursor> input_;
  std::int64_t batch_size_;
  Share& share_;
  Rows spare_;
  std::int64_t next_ = 0;
};

Layout batched_layout(Layout rows, std::int64_t batch_size) {
  rows.batch_size = batch_size;
  rows.elements = rows.rows = std::nullopt;
  return rows;
}

class ShareStage final : public Stage {
 public:
  ShareStage(StagePtr input, std::int64_t batch_size, std::shared_ptr<Share> share)
      : Stage(batched_layout(input->layout(), batch_size)), input_(std::move(input)), share_(std::move(share)) {}

  std::unique_ptr<Cursor> open(const Draw& draw) const override {
    std::unique_ptr<Cursor> rows = input_->open(draw);
    if (input_->layout().batch_size) rows = unbatched(std::move(rows));
    return std::make_unique<ShareCursor>(std::move(rows), *layout().batch_size, *share_);
  }

 private:
  StagePtr input_;
  std::shared_ptr<Share> share_;
};

}  // namespace

StagePtr make_share_stage(StagePtr input, std::int64_t batch_size, std::shared_ptr<Share> share) {
  return std::make_shared<ShareStage>(std::move(input), batch_size, std::move(share));
}

ShareReader::ShareReader(const Dataset& batches, std::int64_t first, std::int64_t size,
                         const Dataset::Position& position)
    : batch_size_(batches.batch_size().value()),
      share_(std::make_shared<Share>(first, size)),
      only_share_(first == 0 && size >= batch_size_ ? nullptr : batches.stage_->with_only(share_)),
      iterator_((only_share_ ? Dataset(only_share_) : batches).resume(position)) {}

std::optional<ShareReader::Part> ShareReader::next() {
  const std::int64_t number = position().elements;
  std::optional<Batch> batch = iterator_.next();
  if (!batch) return std::nullopt;
  if (only_share_) return Part{*batch, share_->short_batch == number ? share_->short_rows.load() : batch_size_};

  const std::int64_t rows = batch->rows(), first = share_->first;
  if (first == 0 && share_->size >= rows) return Part{*std::move(batch), rows};
  Arrays columns = columns_of(*batch);
  for (Array& column : columns) {
    column = first < rows ? column.slice(first, std::min(first + share_->size, rows)) : column.slice(0, 1);
  }
  return Part{with_columns(*batch, columns), rows};
}

}  // namespace kerata::data
