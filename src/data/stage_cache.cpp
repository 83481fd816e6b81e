#include <algorithm>

#include "core/format.h"
#include "core/memory.h"
#include "data/stage.h"

namespace kerata::data {
namespace {

class ListCursor final : public Cursor {
 public:
  explicit ListCursor(std::span<const Batch> elements) : left_(elements) {}

  std::int64_t read(std::int64_t count, Rows& out) override {
    const auto first = left_.begin();
    count = skip(count);
    out.loaded.insert(out.loaded.end(), first, first + count);
    return count;
  }

  std::int64_t skip(std::int64_t count) override {
    count = std::min(count, std::ssize(left_));
    left_ = left_.subspan(count);
    return count;
  }

 private:
  std::span<const Batch> left_;
};

// Elements that do not join into arrays, such as batches of sequences of different lengths.
class ListStage final : public Stage {
 public:
  ListStage(const Layout& layout, std::vector<Batch> elements) : Stage(layout), elements_(std::move(elements)) {}

  std::unique_ptr<Cursor> open(const Draw& /*draw*/) const override { return std::make_unique<ListCursor>(elements_); }

 private:
  std::vector<Batch> elements_;
};

// Batches are kept apart. Single rows come in runs of any length.
Rows read_whole_pass(const Stage& input) {
  const Layout& layout = input.layout();
  const std::unique_ptr<Cursor> cursor = input.open({0, 0});
  Rows all;
  std::uint64_t bytes = 0;
  for (Rows rows; cursor->read(layout.batch_size ? 1 : 256, rows) > 0; rows = {}) {
    const auto like_first = [&](const Batch& part) { return same_form(part, rows.loaded.front()); };
    if (layout.batch_size || std::ranges::all_of(rows.loaded, like_first)) rows = {{}, {rows.load(layout.source)}};
    for (const Batch& part : rows.loaded) bytes += stored_bytes(part);
    require_memory(2 * bytes, "Dataset::cache: the data, with the copy that joins it,");
    all.append(rows);
  }
  return all;
}

}  // namespace

StagePtr make_cache_stage(const Stage& input) {
  if (input.layout().endless) reject("Dataset::cache: the data repeats without end; call cache before repeat");
  Rows all = read_whole_pass(input);
  if (all.loaded.empty()) reject("Dataset::cache: the data has no rows");

  const std::optional<std::int64_t> size = input.layout().batch_size;
  const auto like_first = [&](const Batch& part) { return same_form(part, all.loaded.front()); };
  const auto is_full = [&](const Batch& part) { return !size || part.rows() == *size; };
  // As arrays, the data can stay on the device.
  if (std::ranges::all_of(all.loaded, like_first) && std::all_of(all.loaded.begin(), all.loaded.end() - 1, is_full)) {
    const StagePtr arrays = make_array_stage(all.load(nullptr));
    return size ? make_batch_stage(arrays, {*size}) : arrays;
  }
  const std::int64_t rows = all.size();
  Rows elements;
  for (const Batch& part : all.loaded) {
    Rows rest{{}, {part}};
    while (rest.size() > 0) rest.move_front(size ? rest.size() : 1, elements);
  }
  const Layout layout{
      .elements = std::ssize(elements.loaded), .rows = rows, .batch_size = size, .files = input.layout().files};
  return std::make_shared<ListStage>(layout, std::move(elements.loaded));
}

}  // namespace kerata::data
