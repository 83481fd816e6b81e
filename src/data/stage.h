#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "data/rows.h"

namespace kerata::data {

// All that the order of a pass depends on.
struct Draw {
  std::uint64_t seed;
  std::uint64_t round;  // A hash of the pass and of the round of each enclosing repeat.
};

// What is known of a stage's elements without making any.
struct Layout {
  std::int64_t elements = 0;  // In one pass; in one round, if the stage is endless.
  std::int64_t rows = 0;      // Likewise.
  bool endless = false;
  std::optional<std::int64_t> batch_size;  // Without one, every element is one row.
  const Batch* source = nullptr;           // With one, rows travel as numbers.
  int shuffles = 0;                        // So far; it keeps two shuffles from drawing the same numbers.
};

// One pass over a stage, which must outlive it.
class Cursor {
 public:
  virtual ~Cursor() = default;
  // Adds the rows of the next `count` elements to `out`. Returns how many there were: fewer only at the end.
  virtual std::int64_t read(std::int64_t count, Rows& out) = 0;
  // Passes over the next `count` elements, or all that are left.
  virtual void skip(std::int64_t count) = 0;
};

// One operation of a data set, which owns those before it.
class Stage {
 public:
  explicit Stage(const Layout& layout) : layout_(layout) {}
  virtual ~Stage() = default;

  const Layout& layout() const { return layout_; }
  virtual std::unique_ptr<Cursor> open(const Draw& draw) const = 0;
  // This stage with its input shuffled, where that comes to the same as shuffling its output and is cheaper.
  virtual std::shared_ptr<const Stage> with_shuffled_input(const ShuffleOptions& /*options*/) const { return nullptr; }

 private:
  Layout layout_;
};

using StagePtr = std::shared_ptr<const Stage>;

StagePtr make_array_stage(Batch arrays);
StagePtr make_shuffle_stage(StagePtr input, const ShuffleOptions& options);
StagePtr make_repeat_stage(StagePtr input, std::optional<std::int64_t> count);
StagePtr make_batch_stage(StagePtr input, std::int64_t size);
StagePtr make_map_stage(StagePtr input, std::function<Batch(Batch)> function);

}  // namespace kerata::data
