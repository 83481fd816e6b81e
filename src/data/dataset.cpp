#include "kerata/dataset.h"

#include <numeric>

#include "core/format.h"
#include "data/pass.h"
#include "kerata/seed.h"

namespace kerata {

Dataset Dataset::from_arrays(Arrays x, Arrays y, Array sample_weight) {
  return Dataset(data::make_array_stage({std::move(x), std::move(y), std::move(sample_weight)}));
}

Dataset Dataset::from_index(std::int64_t rows, std::function<Batch(std::int64_t)> load, const MapOptions& options) {
  if (rows < 1 || rows > INT32_MAX)
    reject("Dataset::from_index: rows must be from 1 to {}, but is {}", INT32_MAX, rows);
  if (!load) reject("Dataset::from_index: the function is empty");
  Array numbers = Array::uninitialized({rows}, DType::Int32);
  const std::span<std::int32_t> values = numbers.mutable_values<std::int32_t>();
  std::iota(values.begin(), values.end(), 0);
  return from_arrays(numbers).map(
      [load = std::move(load)](const Batch& number) { return load(number.x[0].values<std::int32_t>()[0]); }, options);
}

Dataset Dataset::from_stream(std::function<Reader()> open) {
  if (!open) reject("Dataset::from_stream: the function is empty");
  return from_shards(1, [open = std::move(open)](std::int64_t /*shard*/) { return open(); });
}

Dataset Dataset::from_shards(std::int64_t shards, std::function<Reader(std::int64_t)> open) {
  return Dataset(data::make_stream_stage(shards, std::move(open)));
}

Dataset Dataset::from_files(std::vector<std::filesystem::path> files,
                            std::function<Reader(const std::filesystem::path&)> open) {
  if (files.empty()) reject("Dataset::from_files: the list of files is empty");
  if (!open) reject("Dataset::from_files: the function is empty");
  const auto source = std::make_shared<const data::SourceFiles>(std::move(files));
  const auto open_shard = [source, open = std::move(open)](std::int64_t shard) { return open(source->paths()[shard]); };
  return Dataset(data::make_stream_stage(std::ssize(source->paths()), open_shard, false, source));
}

Dataset Dataset::shuffle(const ShuffleOptions& options) const {
  return Dataset(data::make_shuffle_stage(stage_, {options.seed, std::nullopt}));
}

Dataset Dataset::shuffle(std::int64_t buffer_size, const ShuffleOptions& options) const {
  if (buffer_size < 1) reject("Dataset::shuffle: buffer_size must be at least 1, but is {}", buffer_size);
  return Dataset(data::make_shuffle_stage(stage_, {options.seed, buffer_size}));
}

Dataset Dataset::repeat(std::optional<std::int64_t> count) const {
  return Dataset(data::make_repeat_stage(stage_, count));
}

Dataset Dataset::batch(std::int64_t size, const BatchOptions& options) const {
  return Dataset(data::make_batch_stage(stage_, {size, options.drop_remainder}));
}

Dataset Dataset::map(std::function<Batch(Batch)> function, const MapOptions& options) const {
  if (!function) reject("Dataset::map: the function is empty");
  return map(
      [function = std::move(function)](Batch batch, std::uint64_t /*seed*/) { return function(std::move(batch)); },
      options);
}

Dataset Dataset::map(std::function<Batch(Batch, std::uint64_t)> function, const MapOptions& options) const {
  return Dataset(data::make_map_stage(stage_, std::move(function), options));
}

Dataset Dataset::take(std::int64_t count) const {
  if (count < 1) reject("Dataset::take: count must be at least 1, but is {}", count);
  return Dataset(data::make_slice_stage(stage_, 0, 1, count));
}

Dataset Dataset::skip(std::int64_t count) const {
  if (count < 0) reject("Dataset::skip: count must not be negative, but is {}", count);
  if (count == 0) return *this;
  return with_context("Dataset::skip",
                      [&] { return Dataset(data::make_slice_stage(stage_, count, 1, data::kAllElements)); });
}

Dataset Dataset::shard(std::int64_t num_shards, std::int64_t index) const {
  if (num_shards < 1) reject("Dataset::shard: num_shards must be at least 1, but is {}", num_shards);
  if (index < 0 || index >= num_shards)
    reject("Dataset::shard: index must be from 0 to {}, but is {}", num_shards - 1, index);
  if (num_shards == 1) return *this;
  return with_context("Dataset::shard",
                      [&] { return Dataset(data::make_slice_stage(stage_, index, num_shards, data::kAllElements)); });
}

Dataset Dataset::cache() const { return Dataset(data::make_cache_stage(*stage_)); }

Dataset Dataset::prefetch(std::int64_t count) const { return Dataset(data::make_prefetch_stage(stage_, count)); }

std::optional<std::int64_t> Dataset::batch_size() const { return stage_->layout().batch_size; }

std::optional<std::int64_t> Dataset::cardinality() const {
  return is_endless() ? std::nullopt : stage_->layout().elements;
}

std::optional<std::int64_t> Dataset::rows() const { return is_endless() ? std::nullopt : stage_->layout().rows; }

bool Dataset::is_endless() const { return stage_->layout().endless; }

const Batch* Dataset::source() const { return stage_->layout().source; }

Dataset::Iterator Dataset::iterate(std::uint64_t seed, std::int64_t pass) const {
  return Iterator(std::make_shared<data::Pass>(stage_, seed, pass));
}

Dataset::Iterator Dataset::resume(const Position& position) const {
  Iterator iterator = iterate(position.seed, position.pass);
  if (const std::int64_t found = iterator.skip(position.elements); found < position.elements) {
    reject(
        "cannot resume after element {}: the data has only {}, so it is not the data that the position was saved from",
        position.elements, found);
  }
  return iterator;
}

Dataset::Loop Dataset::begin() const { return Loop(iterate(next_seed(), 0)); }

Dataset::Iterator::Iterator(Iterator&&) noexcept = default;
Dataset::Iterator& Dataset::Iterator::operator=(Iterator&&) noexcept = default;
Dataset::Iterator::~Iterator() = default;

std::optional<Batch> Dataset::Iterator::next() {
  const std::optional<data::Rows> rows = pass_->next();
  return rows ? std::optional(rows->load(pass_->source())) : std::nullopt;
}

std::optional<std::vector<std::int32_t>> Dataset::Iterator::next_rows() {
  if (pass_->source() == nullptr) reject("next_rows() needs a data set of arrays, with no map; use next()");
  std::optional<data::Rows> rows = pass_->next();
  return rows ? std::optional(std::move(rows->numbers)) : std::nullopt;
}

std::int64_t Dataset::Iterator::skip(std::int64_t elements) {
  if (elements < 0) reject("cannot skip {} elements: a pass only goes forward", elements);
  return pass_->skip(elements);
}

Dataset::Position Dataset::Iterator::position() const { return pass_->position(); }

Dataset::Loop Dataset::Iterator::begin() { return Loop(Iterator(pass_)); }

}  // namespace kerata
