#pragma once

#include <optional>
#include <vector>

#include "data/share.h"
#include "graph/node.h"
#include "kerata/dataset.h"
#include "kerata/device.h"
#include "train/objective.h"

namespace kerata::train {

// The form in which a step gets its data: tables of rows, and an `order` that says which rows each batch takes.
// The step gathers its own batch, so many steps run in one call. The tables hold the whole data set where it fits the
// device, and otherwise just the batches of one call.
struct Layout {
  std::vector<graph::Type> tables;  // The inputs, the targets, and the sample weights if there are any.
  std::vector<float> divisors;      // Of integer tables that stand for floats.
  std::size_t inputs = 0, targets = 0;
  std::int64_t share = 0;     // Rows of one batch on one replica.
  std::int64_t capacity = 0;  // The most batches in one call.

  // The tables, then the order.
  std::vector<graph::Type> arguments() const;
  // In a trace: batch number `cursor` of the call, which has `rows` real rows.
  BatchTensors read_batch(const Tensors& arguments, const Tensor& cursor, std::int64_t rows) const;
  bool operator==(const Layout&) const = default;
};

// The batches of one call.
struct Window {
  std::vector<Tensors> arguments;  // By replica of this process.
  std::int64_t steps = 0;
  std::int64_t rows = 0;  // Of all replicas.
};

// Turns a batched Dataset into windows.
class Feed {
 public:
  // Throws if the rows are unfit. They are numbered from `first_row` in its message.
  using Check = std::function<void(const Batch& batch, std::int64_t first_row)>;
  using Fits = std::function<bool(std::int64_t rows)>;

  // With `one_batch_a_call`, the layout does not depend on the number of rows.
  // `input_divisors` are for the inputs that come as plain integers.
  Feed(Dataset batches, Placement placement, bool one_batch_a_call, std::vector<float> input_divisors);

  const Dataset& batches() const { return batches_; }

  void start_pass(std::uint64_t seed, std::int64_t pass);
  // The place after the last batch that next() gave.
  Dataset::Position position() const;
  void resume(const Dataset::Position& position);
  // That of the next window. Empty at the end of the pass.
  std::optional<Layout> next_layout();
  // The real rows of the next batch, of all replicas. The pass must not be at its end.
  std::int64_t next_rows() const;
  // Checks all of the data if it is in memory, and else the next batch.
  void check_ahead(const Check& check);
  // At least one and at most `most_steps` batches, each of which has passed `check` and has a number of rows that
  // `fits`.
  Window next(std::int64_t most_steps, const Check& check, const Fits& fits);

 private:
  bool fetch();
  Layout layout_of(const Batch& batch) const;
  Window next_from_resident(const Layout& layout, std::int64_t most_steps, const Fits& fits);
  Window next_from_stream(const Layout& layout, std::int64_t most_steps, const Check& check, const Fits& fits);

  Dataset batches_;
  Placement placement_;
  bool one_batch_a_call_;
  std::vector<float> input_divisors_;
  bool resident_ = false;
  bool source_checked_ = false;
  Tensors resident_tables_;
  std::int64_t share_ = 0;  // Rows of one batch on one replica.
  std::optional<data::ShareReader> reader_;
  std::int64_t rows_fed_ = 0;
  // The next batch, once fetched: as rows of the resident tables, or as this process's part of it.
  std::optional<std::vector<std::int32_t>> next_rows_;
  std::optional<data::ShareReader::Part> next_batch_;
};

}  // namespace kerata::train
