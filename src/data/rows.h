#pragma once

#include <cstdint>
#include <vector>

#include "kerata/dataset.h"

namespace kerata::data {

// Rows on their way through a data set. They travel as numbers for as long as they can, and as data once a map or a
// stream has loaded them, so one of the two lists is always empty.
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

// The inputs, the targets, and the sample weights if there are any.
Arrays columns_of(const Batch& batch);
// A batch with the parts of `form`, and these arrays in their place.
Batch with_columns(const Batch& form, const Arrays& columns);
// Whether the two differ in nothing but their rows.
bool same_form(const Batch& a, const Batch& b);
std::uint64_t stored_bytes(const Batch& batch);
// Throws if an array is mapped from a file that has changed, so that what was read from it means nothing.
void expect_files_unchanged(const Batch& batch);

// The number of rows. Throws unless there is an input and all the arrays agree.
std::int64_t checked_rows(const Batch& batch);

}  // namespace kerata::data
