#pragma once

#include <cstdint>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <vector>

#include "kerata/array.h"

namespace kerata {

namespace data {
class Cursor;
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

/// A recipe for a sequence of batches, like `tf.data.Dataset`. It is an immutable value, and cheap to copy.
/// Until `batch` is called, each element is a batch of one row.
class Dataset {
 public:
  class Iterator;
  class Loop;

  /// The rows of these arrays, which are not copied. All must have the same number of rows, and at least one.
  static Dataset from_arrays(Arrays x, Arrays y = {}, Array sample_weight = {});

  /// A new permutation of all the elements on each pass. An endless data set is permuted a round at a time.
  Dataset shuffle(const ShuffleOptions& options = {}) const;
  /// The form that `tf.data` has. Arrays need no buffer, so they get a whole permutation whatever its size.
  Dataset shuffle(std::int64_t buffer_size, const ShuffleOptions& options = {}) const;
  /// The elements `count` times over, or without end. What was shuffled is shuffled anew for each round.
  Dataset repeat(std::optional<std::int64_t> count = std::nullopt) const;
  /// Groups the rows into batches of `size`, of which the last may be short. Earlier batches are regrouped.
  Dataset batch(std::int64_t size) const;
  /// Passes each element through `function`, which must keep its number of rows.
  Dataset map(std::function<Batch(Batch)> function) const;

  /// The size given to the last `batch`. No element is larger.
  std::optional<std::int64_t> batch_size() const;
  /// The number of elements in one pass, unless it is endless or unknown.
  std::optional<std::int64_t> cardinality() const;
  /// The number of rows in one pass, unless it is endless or unknown.
  std::optional<std::int64_t> rows() const;
  bool is_endless() const;
  /// The arrays, if every element is just some of their rows; null after a `map`.
  const Batch* source() const;

  /// Starts a pass. Its order depends on `seed` and `pass` alone.
  Iterator iterate(std::uint64_t seed, std::int64_t pass) const;

  /// For `for (const Batch& batch : dataset)`. Each loop takes its seed from `next_seed()`.
  Loop begin() const;
  std::default_sentinel_t end() const { return {}; }

 private:
  explicit Dataset(std::shared_ptr<const data::Stage> stage) : stage_(std::move(stage)) {}

  std::shared_ptr<const data::Stage> stage_;
};

/// A position in one pass over a data set, which it keeps alive.
class Dataset::Iterator {
 public:
  Iterator(Iterator&&) noexcept;
  Iterator& operator=(Iterator&&) noexcept;
  ~Iterator();

  /// The next element, or nothing at the end of the pass.
  std::optional<Batch> next();
  /// The next element as row numbers of `source()`, which must not be null. No data is copied.
  std::optional<std::vector<std::int32_t>> next_rows();
  /// Passes over elements without making them, which is how a position is restored.
  void skip(std::int64_t elements);

  /// For a range-for over the rest of the pass.
  Loop begin();
  std::default_sentinel_t end() const { return {}; }

 private:
  friend Dataset;
  Iterator(std::shared_ptr<const data::Stage> stage, std::shared_ptr<data::Cursor> cursor);

  std::shared_ptr<const data::Stage> stage_;
  std::shared_ptr<data::Cursor> cursor_;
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
