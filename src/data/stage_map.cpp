#include "core/format.h"
#include "core/random.h"
#include "data/stage.h"
#include "data/workers.h"

namespace kerata::data {
namespace {

// The function, as one pass applies it.
struct Mapping {
  const MapFunction& function;
  const Batch* source;
  std::uint64_t key;

  Batch operator()(const Rows& rows, std::int64_t element) const {
    Batch mapped = function(rows.load(source), hash_combine(key, element));
    const std::int64_t returned = with_context("Dataset::map", [&] { return checked_rows(mapped); });
    if (returned != rows.size()) {
      reject("Dataset::map: the function was given {} rows, but returned {}", rows.size(), returned);
    }
    return mapped;
  }
};

class MapCursor final : public Cursor {
 public:
  MapCursor(std::unique_ptr<Cursor> input, const Mapping& mapping) : input_(std::move(input)), mapping_(mapping) {}

  std::int64_t read(std::int64_t count, Rows& out) override {
    std::int64_t done = 0;
    for (Rows rows; done < count && input_->read(1, rows) == 1; rows = {}, ++done) {
      out.loaded.push_back(mapping_(rows, next_++));
    }
    return done;
  }

  std::int64_t skip(std::int64_t count) override {
    count = input_->skip(count);
    next_ += count;
    return count;
  }

 private:
  std::unique_ptr<Cursor> input_;
  Mapping mapping_;
  std::int64_t next_ = 0;
};

// Only the reader's thread touches the input, and it takes the results in order, so timing decides nothing.
class ParallelMapCursor final : public Cursor {
 public:
  ParallelMapCursor(std::unique_ptr<Cursor> input, const Mapping& mapping, std::int64_t threads)
      : input_(std::move(input)), mapping_(mapping), most_ahead_(2 * threads), workers_(threads) {}

  std::int64_t read(std::int64_t count, Rows& out) override {
    std::int64_t done = 0;
    while (done < count) {
      const std::int64_t wanted = std::min(count - done, kWavesOfWork * most_ahead_);
      if (!start_more(wanted - 1 + most_ahead_)) break;
      const std::int64_t coming = std::min(wanted, std::ssize(ahead_));
      ahead_[coming - 1].wait();  // Waking for each element would cost as much as decoding a small image.
      for (std::int64_t i = 0; i < coming; ++i, ++done, ahead_.pop_front()) out.loaded.push_back(ahead_.front().get());
    }
    return done;
  }

  std::int64_t skip(std::int64_t count) override {
    const std::int64_t started = std::min(count, std::ssize(ahead_));
    ahead_.erase(ahead_.begin(), ahead_.begin() + started);
    if (started == count) return count;
    if (input_failure_) std::rethrow_exception(input_failure_);
    const std::int64_t skipped = input_->skip(count - started);
    next_ += skipped;
    return started + skipped;
  }

 private:
  static constexpr std::int64_t kWavesOfWork = 16;

  // Returns whether an element is on its way. An error of the input waits for the elements before it.
  bool start_more(std::int64_t most) {
    try {
      for (Rows rows; !input_failure_ && std::ssize(ahead_) < most && input_->read(1, rows) == 1; rows = {}) {
        ahead_.push_back(workers_.submit([this, rows, element = next_++] { return mapping_(rows, element); }));
      }
    } catch (...) {
      input_failure_ = std::current_exception();
    }
    if (ahead_.empty() && input_failure_) std::rethrow_exception(input_failure_);
    return !ahead_.empty();
  }

  std::unique_ptr<Cursor> input_;
  Mapping mapping_;
  std::int64_t most_ahead_;
  std::int64_t next_ = 0;
  std::exception_ptr input_failure_;
  std::deque<std::future<Batch>> ahead_;
  Workers workers_;
};

class MapStage final : public Stage {
 public:
  MapStage(const Layout& layout, StagePtr input, MapFunction function, const MapOptions& options)
      : Stage(layout), input_(std::move(input)), function_(std::move(function)), options_(options) {}

  std::unique_ptr<Cursor> open(const Draw& draw) const override {
    const std::uint64_t key = hash_combine(hash_combine(draw.seed, draw.round), -layout().maps);
    const Mapping mapping{function_, input_->layout().source, key};
    if (options_.num_parallel_calls == 1) return std::make_unique<MapCursor>(input_->open(draw), mapping);
    return std::make_unique<ParallelMapCursor>(input_->open(draw), mapping, options_.num_parallel_calls);
  }

  // This way the shuffle holds row numbers, not mapped data.
  StagePtr with_shuffled_input(const Shuffling& shuffling) const override {
    return make_map_stage(make_shuffle_stage(input_, shuffling), function_, options_);
  }

  StagePtr with_only(const std::shared_ptr<Share>& share) const override {
    const StagePtr input = options_.row_wise ? input_->with_only(share) : nullptr;
    return input ? make_map_stage(input, function_, options_) : nullptr;
  }

 private:
  StagePtr input_;
  MapFunction function_;
  MapOptions options_;
};

}  // namespace

StagePtr make_map_stage(StagePtr input, MapFunction function, const MapOptions& options) {
  const std::int64_t threads = options.num_parallel_calls;
  if (!function) reject("Dataset::map: the function is empty");
  if (threads < 1 || threads > kMostParallelCalls) {
    reject("Dataset::map: num_parallel_calls must be from 1 to {}, but is {}", kMostParallelCalls, threads);
  }
  Layout layout = input->layout();
  layout.source = nullptr;
  layout.ragged = false;
  ++layout.maps;
  return std::make_shared<MapStage>(layout, std::move(input), std::move(function), options);
}

}  // namespace kerata::data
