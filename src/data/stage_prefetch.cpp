#include "core/format.h"
#include "data/stage.h"
#include "data/workers.h"

namespace kerata::data {
namespace {

constexpr std::int64_t kMostPrefetched = 1 << 16;

// The reader decides how far the one worker goes, so timing decides nothing.
class PrefetchCursor final : public Cursor {
 public:
  PrefetchCursor(std::unique_ptr<Cursor> input, std::int64_t depth) : input_(std::move(input)), depth_(depth) {}

  std::int64_t read(std::int64_t count, Rows& out) override {
    std::int64_t done = 0;
    for (; done < count; ++done) {
      while (std::ssize(ahead_) <= depth_) ahead_.push_back(worker_.submit([this] { return fetch(); }));
      const std::optional<Batch> batch = take();
      if (!batch) break;
      out.loaded.push_back(*batch);
    }
    return done;
  }

  std::int64_t skip(std::int64_t count) override {
    std::int64_t done = 0;
    while (done < count && !ahead_.empty()) done += take() ? 1 : 0;
    return done == count ? done : done + input_->skip(count - done);  // With nothing ahead, the worker is idle.
  }

 private:
  std::optional<Batch> take() {
    std::future<std::optional<Batch>> next = std::move(ahead_.front());
    ahead_.pop_front();
    return next.get();
  }

  // On the worker. After an exception, the input is left alone.
  std::optional<Batch> fetch() {
    if (stopped_) return std::nullopt;
    stopped_ = true;
    Rows rows;
    if (input_->read(1, rows) == 0) return std::nullopt;
    Batch batch = rows.load(nullptr);
    stopped_ = false;
    return batch;
  }

  std::unique_ptr<Cursor> input_;
  std::int64_t depth_;
  bool stopped_ = false;
  std::deque<std::future<std::optional<Batch>>> ahead_;
  Workers worker_{1};
};

class PrefetchStage final : public Stage {
 public:
  PrefetchStage(StagePtr input, std::int64_t depth) : Stage(input->layout()), input_(std::move(input)), depth_(depth) {}

  std::unique_ptr<Cursor> open(const Draw& draw) const override {
    return std::make_unique<PrefetchCursor>(input_->open(draw), depth_);
  }

  StagePtr with_shuffled_input(const Shuffling& shuffling) const override {
    return make_prefetch_stage(make_shuffle_stage(input_, shuffling), depth_);
  }

  StagePtr with_only(const std::shared_ptr<Share>& share) const override {
    const StagePtr input = input_->with_only(share);
    return input ? make_prefetch_stage(input, depth_) : nullptr;
  }

 private:
  StagePtr input_;
  std::int64_t depth_;
};

}  // namespace

StagePtr make_prefetch_stage(StagePtr input, std::int64_t count) {
  if (count < 1 || count > kMostPrefetched) {
    reject("Dataset::prefetch: count must be from 1 to {}, but is {}", kMostPrefetched, count);
  }
  // Row numbers cost nothing to make, and a step gathers their rows itself.
  if (input->layout().source != nullptr) return input;
  return std::make_shared<PrefetchStage>(std::move(input), count);
}

}  // namespace kerata::data
