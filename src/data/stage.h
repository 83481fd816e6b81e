#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>

#include "data/rows.h"
#include "data/share.h"
#include "data/source_files.h"

namespace kerata::data {

inline constexpr std::int64_t kAllElements = std::numeric_limits<std::int64_t>::max();
inline constexpr std::int64_t kMostParallelCalls = 1024;

// All that the order of a pass depends on.
struct Draw {
  std::uint64_t seed;
  std::uint64_t round;                         // A hash of the pass and of the round of each enclosing repeat.
  std::optional<std::uint64_t> shard_order{};  // Set by a shuffle, for the stream below it.

  Draw in_round(std::int64_t number) const;
};

// What is known of a stage's elements without making any.
struct Layout {
  std::optional<std::int64_t> elements;  // In one pass; in one round, if the stage is endless. Never 0.
  std::optional<std::int64_t> rows;      // Likewise.
  bool endless = false;
  bool streamed = false;                       // The elements come only in order, and may not fit in memory.
  bool ragged = false;                         // Hardly two rows have one shape, as with files that a map will decode.
  std::optional<std::int64_t> batch_size;      // Without one, every element is one row.
  const Batch* source = nullptr;               // With one, rows travel as numbers.
  int shuffles = 0;                            // So far; it keeps two shuffles from drawing the same numbers.
  int maps = 0;                                // Likewise.
  bool drops_remainder = false;                // This stage, or one before it.
  std::shared_ptr<const SourceFiles> files{};  // Those that a stream reads, where they are known.
};

// One pass over a stage, which must outlive it.
class Cursor {
 public:
  virtual ~Cursor() = default;
  // Adds the rows of the next `count` elements to `out`. Returns how many there were: fewer only at the end.
  virtual std::int64_t read(std::int64_t count, Rows& out) = 0;
  // Passes over the next `count` elements, and returns how many there were. Unless overridden, by reading them.
  virtual std::int64_t skip(std::int64_t count);
};

// Takes the elements of `input` apart into elements of one row.
std::unique_ptr<Cursor> unbatched(std::unique_ptr<Cursor> input);

struct Batching {
  std::int64_t size;
  bool drop_remainder = false;

  std::int64_t batches_in(std::int64_t rows) const {
    return rows / size + (rows % size > 0 && !drop_remainder ? 1 : 0);
  }
  std::int64_t rows_in(std::int64_t batches) const {
    return batches > kAllElements / size ? kAllElements : batches * size;
  }
  // Throws if these rows, which are all that there are, would make no batch.
  void expect_a_batch_from(std::int64_t rows) const;
};

struct Shuffling {
  std::optional<std::uint64_t> seed;
  std::optional<std::int64_t> buffer_size;
};

// One operation of a data set, which owns those before it.
class Stage {
 public:
  explicit Stage(const Layout& layout) : layout_(layout) {}
  virtual ~Stage() = default;

  static Dataset as_dataset(std::shared_ptr<const Stage> stage) { return Dataset(std::move(stage)); }
  static const Stage& of(const Dataset& dataset) { return *dataset.stage_; }

  const Layout& layout() const { return layout_; }
  virtual std::unique_ptr<Cursor> open(const Draw& draw) const = 0;
  // This stage with its input shuffled, where that comes to the same as shuffling its output and is cheaper.
  virtual std::shared_ptr<const Stage> with_shuffled_input(const Shuffling& /*shuffling*/) const { return nullptr; }
  // This stage with just a share of each batch, where it can leave the rest unloaded.
  virtual std::shared_ptr<const Stage> with_only(const std::shared_ptr<Share>& /*share*/) const { return nullptr; }

 private:
  Layout layout_;
};

using StagePtr = std::shared_ptr<const Stage>;
using MapFunction = std::function<Batch(Batch, std::uint64_t seed)>;
using OpenShard = std::function<Dataset::Reader(std::int64_t shard)>;

StagePtr make_array_stage(Batch arrays);
StagePtr make_stream_stage(std::int64_t shards, OpenShard open, bool ragged = false,
                           std::shared_ptr<const SourceFiles> files = nullptr);
StagePtr make_shuffle_stage(StagePtr input, const Shuffling& shuffling);
StagePtr make_repeat_stage(StagePtr input, std::optional<std::int64_t> count);
StagePtr make_batch_stage(StagePtr input, const Batching& wanted);
// Like batching `input`, but it passes over the rows that are not the share's.
StagePtr make_share_stage(StagePtr input, const Batching& batching, std::shared_ptr<Share> share);
StagePtr make_map_stage(StagePtr input, MapFunction function, const MapOptions& options);
// Every `stride`th element from number `first` on, and `most` of them at most.
StagePtr make_slice_stage(StagePtr input, std::int64_t first, std::int64_t stride, std::int64_t most);
StagePtr make_cache_stage(const Stage& input);
StagePtr make_prefetch_stage(StagePtr input, std::int64_t count);

}  // namespace kerata::data
