#include "kerata/dataset.h"

#include "core/format.h"
#include "data/stage.h"
#include "kerata/seed.h"

namespace kerata {

Dataset Dataset::from_arrays(Arrays x, Arrays y, Array sample_weight) {
  return Dataset(data::make_array_stage({std::move(x), std::move(y), std::move(sample_weight)}));
}

Dataset Dataset::shuffle(const ShuffleOptions& options) const {
  return Dataset(data::make_shuffle_stage(stage_, options));
}

Dataset Dataset::shuffle(std::int64_t buffer_size, const ShuffleOptions& options) const {
  if (buffer_size < 1) reject("Dataset::shuffle: buffer_size must be at least 1, but is {}", buffer_size);
  return shuffle(options);
}

Dataset Dataset::repeat(std::optional<std::int64_t> count) const {
  return Dataset(data::make_repeat_stage(stage_, count));
}

Dataset Dataset::batch(std::int64_t size) const { return Dataset(data::make_batch_stage(stage_, size)); }

Dataset Dataset::map(std::function<Batch(Batch)> function) const {
  return Dataset(data::make_map_stage(stage_, std::move(function)));
}

std::optional<std::int64_t> Dataset::batch_size() const { return stage_->layout().batch_size; }

std::optional<std::int64_t> Dataset::cardinality() const {
  return is_endless() ? std::nullopt : std::optional(stage_->layout().elements);
}

std::optional<std::int64_t> Dataset::rows() const {
  return is_endless() ? std::nullopt : std::optional(stage_->layout().rows);
}

bool Dataset::is_endless() const { return stage_->layout().endless; }

const Batch* Dataset::source() const { return stage_->layout().source; }

Dataset::Iterator Dataset::iterate(std::uint64_t seed, std::int64_t pass) const {
  return {stage_, stage_->open({seed, static_cast<std::uint64_t>(pass)})};
}

Dataset::Loop Dataset::begin() const { return Loop(iterate(next_seed(), 0)); }

Dataset::Iterator::Iterator(std::shared_ptr<const data::Stage> stage, std::shared_ptr<data::Cursor> cursor)
    : stage_(std::move(stage)), cursor_(std::move(cursor)) {}
Dataset::Iterator::Iterator(Iterator&&) noexcept = default;
Dataset::Iterator& Dataset::Iterator::operator=(Iterator&&) noexcept = default;
Dataset::Iterator::~Iterator() = default;

std::optional<Batch> Dataset::Iterator::next() {
  data::Rows rows;
  if (cursor_->read(1, rows) == 0) return std::nullopt;
  return rows.load(stage_->layout().source);
}

std::optional<std::vector<std::int32_t>> Dataset::Iterator::next_rows() {
  if (stage_->layout().source == nullptr) reject("next_rows() needs a data set with no map; use next()");
  data::Rows rows;
  if (cursor_->read(1, rows) == 0) return std::nullopt;
  return std::move(rows.numbers);
}

void Dataset::Iterator::skip(std::int64_t elements) {
  if (elements < 0) reject("cannot skip {} elements: a pass only goes forward", elements);
  cursor_->skip(elements);
}

Dataset::Loop Dataset::Iterator::begin() { return Loop({stage_, cursor_}); }

}  // namespace kerata
