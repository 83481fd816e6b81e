#include <utility>

#include "core/format.h"
#include "data/stage.h"

namespace kerata::data {
namespace {

struct Slice {
  std::int64_t first;
  std::int64_t stride;
  std::int64_t most;
};

class SliceCursor final : public Cursor {
 public:
  SliceCursor(std::unique_ptr<Cursor> input, const Slice& slice)
      : input_(std::move(input)), stride_(slice.stride), gap_(slice.first), left_(slice.most) {}

  std::int64_t read(std::int64_t count, Rows& out) override {
    count = std::min(count, left_);
    std::int64_t done = 0;
    while (done < count && cross_gap()) {
      const std::int64_t found = input_->read(stride_ == 1 ? count - done : 1, out);
      if (found == 0) break;
      done += found;
    }
    left_ -= done;
    return done;
  }

  std::int64_t skip(std::int64_t count) override {
    count = std::min({count, left_, kAllElements / stride_});
    if (count == 0 || !cross_gap()) return 0;
    const std::int64_t passed = input_->skip((count - 1) * stride_ + 1);
    const std::int64_t done = passed == 0 ? 0 : (passed - 1) / stride_ + 1;
    left_ -= done;
    return done;
  }

 private:
  // Goes to the next element that is kept. Returns false if the input ends before it.
  bool cross_gap() {
    const std::int64_t gap = std::exchange(gap_, stride_ - 1);
    return input_->skip(gap) == gap;
  }

  std::unique_ptr<Cursor> input_;
  std::int64_t stride_;
  std::int64_t gap_;
  std::int64_t left_;
};

class SliceStage final : public Stage {
 public:
  SliceStage(const Layout& layout, StagePtr input, const Slice& slice)
      : Stage(layout), input_(std::move(input)), slice_(slice) {}

  // A later shuffle must not change which elements are kept, so it has no say in the order of the shards.
  std::unique_ptr<Cursor> open(const Draw& draw) const override {
    return std::make_unique<SliceCursor>(input_->open({draw.seed, draw.round}), slice_);
  }

 private:
  StagePtr input_;
  Slice slice_;
};

}  // namespace

StagePtr make_slice_stage(StagePtr input, std::int64_t first, std::int64_t stride, std::int64_t most) {
  const Layout& before = input->layout();
  Layout layout = before;
  if (before.endless && most != kAllElements) {
    layout.endless = false;
    layout.elements = most;
  } else if (before.endless && before.elements) {
    layout.elements = (*before.elements - 1) / stride + 1;
  } else if (before.elements) {
    if (first >= *before.elements) reject("nothing is left of the {} elements", *before.elements);
    layout.elements = std::min(most, (*before.elements - first - 1) / stride + 1);
  }
  // Any batch may be a short one.
  layout.rows = before.batch_size ? std::nullopt : layout.elements;
  return std::make_shared<SliceStage>(layout, std::move(input), Slice{first, stride, most});
}

}  // namespace kerata::data
