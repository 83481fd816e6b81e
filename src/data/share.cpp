#include "data/share.h"

#include <algorithm>

#include "data/stage.h"

namespace kerata::data {
namespace {

// Over elements of one row each.
class ShareCursor final : public Cursor {
 public:
  ShareCursor(std::unique_ptr<Cursor> input, const Batching& batching, Share& share)
      : input_(std::move(input)), batching_(batching), share_(share) {}

  std::int64_t read(std::int64_t count, Rows& out) override {
    std::int64_t done = 0;
    while (done < count && read_share(out)) ++done;
    return done;
  }

  std::int64_t skip(std::int64_t count) override {
    const std::int64_t batches = batching_.batches_in(input_->skip(batching_.rows_in(count)));
    next_ += batches;
    return batches;
  }

 private:
  bool read_share(Rows& out) {
    const std::int64_t size = batching_.size;
    const std::int64_t first = std::min(share_.first, size), last = std::min(first + share_.size, size);
    Rows own;
    std::int64_t rows = 0;
    // A share shows itself to be empty only once the rows that could have stood in for it are passed.
    if (spare_.size() == 0) {
      rows = input_->read(1, spare_);
      if (first == 0) own = spare_;
    }
    if (rows < first) rows += input_->skip(first - rows);
    if (rows >= first && rows < last) rows += input_->read(last - rows, own);
    if (rows >= last && rows < size) rows += input_->skip(size - rows);
    if (next_ == 0) batching_.expect_a_batch_from(rows);
    if (batching_.batches_in(rows) == 0) return false;
    if (rows < size) {
      share_.short_rows = rows;
      share_.short_batch = next_;
    }
    out.append(own.size() > 0 ? own : spare_);
    ++next_;
    return true;
  }

  std::unique_ptr<Cursor> input_;
  Batching batching_;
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
  ShareStage(StagePtr input, const Batching& batching, std::shared_ptr<Share> share)
      : Stage(batched_layout(input->layout(), batching.size)),
        input_(std::move(input)),
        batching_(batching),
        share_(std::move(share)) {}

  std::unique_ptr<Cursor> open(const Draw& draw) const override {
    std::unique_ptr<Cursor> rows = input_->open(draw);
    if (input_->layout().batch_size) rows = unbatched(std::move(rows));
    return std::make_unique<ShareCursor>(std::move(rows), batching_, *share_);
  }

 private:
  StagePtr input_;
  Batching batching_;
  std::shared_ptr<Share> share_;
};

}  // namespace

StagePtr make_share_stage(StagePtr input, const Batching& batching, std::shared_ptr<Share> share) {
  return std::make_shared<ShareStage>(std::move(input), batching, std::move(share));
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
