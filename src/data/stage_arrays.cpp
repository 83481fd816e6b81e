#include <limits>
#include <numeric>

#include "core/format.h"
#include "data/stage.h"

namespace kerata::data {
namespace {

class ArrayCursor final : public Cursor {
 public:
  explicit ArrayCursor(std::int64_t rows) : rows_(rows) {}

  std::int64_t read(std::int64_t count, Rows& out) override {
    count = std::min(count, rows_ - next_);
    out.numbers.resize(out.numbers.size() + count);
    std::iota(out.numbers.end() - count, out.numbers.end(), static_cast<std::int32_t>(next_));
    next_ += count;
    return count;
  }

  std::int64_t skip(std::int64_t count) override {
    count = std::min(count, rows_ - next_);
    next_ += count;
    return count;
  }

 private:
  std::int64_t rows_;
  std::int64_t next_ = 0;
};

class ArrayStage final : public Stage {
 public:
  explicit ArrayStage(std::unique_ptr<const Batch> arrays)
      : Stage({.elements = arrays->rows(), .rows = arrays->rows(), .source = arrays.get()}),
        arrays_(std::move(arrays)) {}

  std::unique_ptr<Cursor> open(const Draw& /*draw*/) const override {
    return std::make_unique<ArrayCursor>(*layout().rows);
  }

 private:
  std::unique_ptr<const Batch> arrays_;
};

}  // namespace

StagePtr make_array_stage(Batch arrays) {
  constexpr std::int64_t kMaxRows = std::numeric_limits<std::int32_t>::max();
  const std::int64_t rows = checked_rows(arrays);
  if (rows == 0) reject("the data has no rows");
  if (rows > kMaxRows) reject("the data has {} rows, but the limit is {}", rows, kMaxRows);
  return std::make_shared<ArrayStage>(std::make_unique<const Batch>(std::move(arrays)));
}

}  // namespace kerata::data
