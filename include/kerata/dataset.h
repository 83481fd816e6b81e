#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <vector>

#include "kerata/array.h"

namespace kerata {

namespace data {
class Pass;
class ShareReader;
class Stage;
}  // namespace data

/// Some rows of a data set. The first axis of every array counts them.
struct Batch {
  Arrays x;
  Arrays y;             ///< May be empty.
  Array sample_weight;  ///< May be undefined.

  std::int64_t rows() const { return x.at(0).rows(); }
};

struct ShuffleOptions {
  /// Takes the place of the seed given to `Dataset::iterate`. Each pass still has an order of its own.
  std::optional<std::uint64_t> seed;
};

struct BatchOptions {
  /// Leaves out the last rows of a pass if they do not fill a batch.
  bool drop_remainder = false;
};

struct MapOptions {
  /// How many threads call the function at once. The elements keep their order.
  std::int64_t num_parallel_calls = 1;
  /// Promises that a row's result does not depend on the other rows of its batch, or on its place there. Under MPI, a
  /// rank then loads and maps only its own rows of a batch.
  bool row_wise = false;
};

/// A recipe for a sequence of batches, like `tf.data.Dataset`. It is an immutable value, and cheap to copy.
/// Until `batch` is called, each element is a batch of one row.
class Dataset {
 public:
  class Iterator;
  class Loop;

  /// A place in a pass. These three numbers are all that has to be saved, whatever the operations are.
  struct Position {
    std::uint64_t seed = 0;
    std::int64_t pass = 0;
    std::int64_t elements = 0;  ///< Those that were handed out or skipped, not those that were fetched ahead.

    bool operator==(const Position&) const = default;
  };

  /// Gives the next rows of a stream, in any number, or nothing at its end.
  using Reader = std::function<std::optional<Batch>()>;

  /// The rows of these arrays, which are not copied. All must have the same number of rows, and at least one.
  static Dataset from_arrays(Arrays x, Arrays y = {}, Array sample_weight = {});
  /// `rows` rows, each of which `load` makes from its number when it is needed, as a batch of one row.
  static Dataset from_index(std::int64_t rows, std::function<Batch(std::int64_t row)> load,
                            const MapOptions& options = {});
  /// A stream of any length. `open` starts it anew, and must give the same rows each time.
  static Dataset from_stream(std::function<Reader()> open);
  /// A stream in parts, such as files. They are read in turn, or under a `shuffle` in a seeded order, a few at once.
  static Dataset from_shards(std::int64_t shards, std::function<Reader(std::int64_t shard)> open);
  /// A stream whose shards are these files. A checkpoint of a run on it is refused once one of them has changed.
  static Dataset from_files(std::vector<std::filesystem::path> files,
                            std::function<Reader(const std::filesystem::path& file)> open);

  /// A new permutation of all the elements on each pass. An endless data set is permuted a round at a time.
  /// A stream is mixed in a buffer of 32 MiB instead.
  Dataset shuffle(const ShuffleOptions& options = {}) const;
  /// Likewise, with a buffer of this many elements for a stream. Other data gets a whole permutation all the same.
  Dataset shuffle(std::int64_t buffer_size, const ShuffleOptions& options = {}) const;
  /// The elements `count` times over, or without end. What was shuffled is shuffled anew for each round.
  Dataset repeat(std::optional<std::int64_t> count = std::nullopt) const;
  /// Groups the rows into batches of `size`, of which the last may be short. Earlier batches are regrouped.
  Dataset batch(std::int64_t size, const BatchOptions& options = {}) const;
  /// Passes each element through `function`, which must keep its number of rows.
  Dataset map(std::function<Batch(Batch)> function, const MapOptions& options = {}) const;
  /// For a function that draws random numbers. Its `seed` depends on the element's `Position` alone.
  Dataset map(std::function<Batch(Batch, std::uint64_t seed)> function, const MapOptions& options = {}) const;
  /// The first `count` elements, or all if there are fewer.
  Dataset take(std::int64_t count) const;
  /// All but the first `count` elements.
  Dataset skip(std::int64_t count) const;
  /// One element in `num_shards`, starting with number `index`.
  Dataset shard(std::int64_t num_shards, std::int64_t index) const;
  /// Reads one pass into memory, now. Every pass of the result is that one, so shuffle afterwards.
  Dataset cache() const;
  /// Makes up to `count` elements ahead, on another thread.
  Dataset prefetch(std::int64_t count = 2) const;

  /// The size given to the last `batch`. No element is larger.
  std::optional<std::int64_t> batch_size() const;
  /// The number of elements in one pass, unless it is endless or unknown.
  std::optional<std::int64_t> cardinality() const;
  /// The number of rows in one pass, unless it is endless or unknown.
  std::optional<std::int64_t> rows() const;
  /// Whether a pass is known never to end, as after `repeat()` with no count.
  bool is_endless() const;
  /// The arrays, if every element is just some of their rows; null for a stream, and after a `map`.
  const Batch* source() const;

  /// Starts a pass. Its order depends on `seed` and `pass` alone.
  Iterator iterate(std::uint64_t seed, std::int64_t pass) const;
  /// Goes on where an iterator of an equal data set stood. A stream is read again up to there.
  Iterator resume(const Position& position) const;

  /// For `for (const Batch& batch : dataset)`. Each loop takes its seed from `next_seed()`.
  Loop begin() const;
  std::default_sentinel_t end() const { return {}; }

 private:
  friend class data::ShareReader;
  friend class data::Stage;

  explicit Dataset(std::shared_ptr<const data::Stage> stage) : stage_(std::move(stage)) {}

  std::shared_ptr<const data::Stage> stage_;
};

/// One pass over a data set, which it keeps alive. Once it has thrown, it throws the same again.
class Dataset::Iterator {
 public:
  Iterator(Iterator&&) noexcept;
  Iterator& operator=(Iterator&&) noexcept;
  ~Iterator();

  /// The next element, or nothing at the end of the pass.
  std::optional<Batch> next();
  /// The next element as row numbers of `source()`, which must not be null. No data is copied.
  std::optional<std::vector<std::int32_t>> next_rows();
  /// Passes over elements, without making them where that can be done. Returns how many there were.
  std::int64_t skip(std::int64_t elements);
  /// Where it stands, for `Dataset::resume`.
  Position position() const;

  /// For a range-for over the rest of the pass.
  Loop begin();
  std::default_sentinel_t end() const { return {}; }

 private:
  friend Dataset;
  explicit Iterator(std::shared_ptr<data::Pass> pass) : pass_(std::move(pass)) {}

  std::shared_ptr<data::Pass> pass_;
};

/// The state of a range-for.
class Dataset::Loop {
 public:
  using value_type = Batch;
  using difference_type = std::ptrdiff_t;

  explicit Loop(Iterator iterator) : iterator_(std::move(iterator)), current_(iterator_.next()) {}

  const Batch& operator*() const { return *current_; }
  Loop& operator++() {
    current_ = iterator_.next();
    return *this;
  }
  void operator++(int) { ++*this; }
  bool operator==(std::default_sentinel_t) const { return !current_; }

 private:
  Iterator iterator_;
  std::optional<Batch> current_;
};

}  // namespace kerata
