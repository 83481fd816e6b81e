#pragma once

#include <cstdint>
#include <vector>

#include "kerata/dataset.h"

namespace kerata::data {

// Rows on their way through a data set. They travel as numbers for as long as they can, and as data once a map has
// had to load them, so one of the two lists is always empty.
struct Rows {
  std::vector<std::int32_t> numbers;
  std::vector<Batch> loaded;

  std::int64_t size() const;
  void append(const Rows& more);
  // Moves the first `count` rows to the end of `out`.
  void move_front(std::int64_t count, Rows& out);
  // The rows as one batch. Numbers refer to `source`.
  Batch load(const Batch* source) const;
};

// The number of rows. Throws unless there is an input and all the arrays agree.
std::int64_t checked_rows(const Batch& batch);

}  // namespace kerata::data
