#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "kerata/dataset.h"

namespace kerata::data {

class Stage;

// The rows of each batch that one process needs: `size` of them, from number `first` on.
struct Share {
  std::int64_t first = 0, size = 0;

  // Only the last batch of a pass can be short. The stage that makes the batches notes it here, before it hands it on.
  std::atomic<std::int64_t> short_batch = -1, short_rows = 0;
};

// One pass over a share of each batch. Other rows are never loaded if all that follows `batch` is `prefetch`, or a
// `map` that is `row_wise`. Otherwise each batch is made whole, and cut.
class ShareReader {
 public:
  ShareReader(const Dataset& batches, std::int64_t first, std::int64_t size, const Dataset::Position& position);

  struct Part {
    Batch rows;  // Where the batch ends before the share begins, some one row, for padding to copy.
    std::int64_t batch_rows = 0;
  };
  std::optional<Part> next();

  // With a share that is the whole batch, this is an ordinary iterator.
  Dataset::Iterator& iterator() { return iterator_; }
  Dataset::Position position() const { return iterator_.position(); }

 private:
  std::int64_t batch_size_;
  std::shared_ptr<Share> share_;
  std::shared_ptr<const Stage> only_share_;  // May be null.
  Dataset::Iterator iterator_;
};

}  // namespace kerata::data
