#include <deque>
#include <numeric>

#include "core/format.h"
#include "data/shuffling.h"

namespace kerata::data {
namespace {

constexpr std::int64_t kMostShards = 1 << 24;
// Shards are often sorted within, so a shuffle draws on several at once.
constexpr std::size_t kShardsMixed = 8;

// Its elements are what the readers give, in turn.
class ShardsCursor final : public Cursor {
 public:
  ShardsCursor(std::int64_t shards, const OpenShard& open, std::optional<std::uint64_t> key)
      : open_(open), order_(shards), most_open_(key ? kShardsMixed : 1) {
    std::iota(order_.begin(), order_.end(), 0);
    if (key) permute(order_, RandomStream(*key));
  }

  std::int64_t read(std::int64_t count, Rows& out) override {
    std::int64_t done = 0;
    while (done < count && open_more()) {
      Dataset::Reader reader = std::move(readers_.front());
      readers_.pop_front();
      std::optional<Batch> block = reader();
      if (!block) continue;
      readers_.push_back(std::move(reader));
      if (with_context("the Dataset's reader", [&] { return checked_rows(*block); }) == 0) continue;
      out.loaded.push_back(*std::move(block));
      ++done;
    }
    return done;
  }

 private:
  bool open_more() {
    while (readers_.size() < most_open_ && opened_ < order_.size()) {
      const std::int32_t shard = order_[opened_++];
      readers_.push_back(open_(shard));
      if (!readers_.back()) reject("the Dataset's reader for shard {} is an empty function", shard);
    }
    return !readers_.empty();
  }

  const OpenShard& open_;
  std::vector<std::int32_t> order_;
  std::size_t most_open_;
  std::size_t opened_ = 0;
  std::deque<Dataset::Reader> readers_;
};

class StreamStage final : public Stage {
 public:
  StreamStage(std::int64_t shards, OpenShard open, const Layout& layout)
      : Stage(layout), shards_(shards), open_(std::move(open)) {}

  std::unique_ptr<Cursor> open(const Draw& draw) const override {
    return unbatched(std::make_unique<ShardsCursor>(shards_, open_, draw.shard_order));
  }

 private:
  std::int64_t shards_;
  OpenShard open_;
};

}  // namespace

StagePtr make_stream_stage(std::int64_t shards, OpenShard open, bool ragged, std::shared_ptr<const SourceFiles> files) {
  if (shards < 1 || shards > kMostShards) {
    reject("Dataset::from_shards: shards must be from 1 to {}, but is {}", kMostShards, shards);
  }
  if (!open) reject("Dataset::from_shards: the function is empty");
  return std::make_shared<StreamStage>(shards, std::move(open),
                                       Layout{.streamed = true, .ragged = ragged, .files = std::move(files)});
}

}  // namespace kerata::data
