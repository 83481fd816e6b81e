#include <atomic>
#include <latch>
#include <numeric>
#include <set>
#include <thread>
#include <utility>

#include "core/random.h"
#include "data/share.h"
#include "kerata/dataset.h"
#include "kerata/error.h"
#include "support/testing.h"

namespace kerata {
namespace {

using test::rejects;
using Numbers = std::vector<std::int32_t>;
using Elements = std::vector<Numbers>;

Numbers numbers_between(int first, int last) {
  Numbers numbers(last - first);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

// Each row's x is its number, and its y is 8-bit and follows from that.
Batch rows_between(int first, int last) {
  const Array x({last - first}, numbers_between(first, last));
  return {x, x.astype(DType::UInt8) / 2};
}

Dataset in_memory(int rows) { return Dataset::from_arrays(rows_between(0, rows).x, rows_between(0, rows).y); }

Dataset streamed(int shards, int rows_each) {
  return Dataset::from_shards(shards, [=](std::int64_t shard) -> Dataset::Reader {
    const int end = static_cast<int>(shard + 1) * rows_each;
    return [end, next = end - rows_each, size = 0]() mutable -> std::optional<Batch> {
      if (next == end) return std::nullopt;
      const int first = std::exchange(next, std::min(next + size++ % 4, end));  // Blocks of 0 to 3 rows.
      return rows_between(first, next);
    };
  });
}

Elements elements_of(Dataset::Iterator iterator, std::size_t limit = 1000) {
  Elements elements;
  for (std::optional<Batch> batch; elements.size() < limit && (batch = iterator.next());) {
    EXPECT_EQ(batch->y.at(0).stored(), batch->x[0].astype(DType::UInt8));
    EXPECT_EQ(batch->y[0].divisor(), 2);
    elements.push_back(batch->x[0].to_vector<std::int32_t>());
  }
  return elements;
}

Numbers rows_of(const Dataset& dataset, std::uint64_t seed = 1, std::int64_t pass = 0) {
  return elements_of(dataset.batch(1000).iterate(seed, pass)).at(0);
}

Numbers in_order(Numbers numbers) {
  std::ranges::sort(numbers);
  return numbers;
}

Batch unchanged(Batch batch) { return batch; }

TEST(Streams, TakeSkipAndShardPickElements) {
  const Dataset indexed = Dataset::from_index(10, [](int row) { return rows_between(row, row + 1); });
  for (const Dataset& dataset : {in_memory(10), streamed(2, 5), indexed}) {
    EXPECT_EQ(rows_of(dataset.take(3)), (Numbers{0, 1, 2}));
    EXPECT_EQ(rows_of(dataset.skip(7).take(99)), (Numbers{7, 8, 9}));
    EXPECT_EQ(rows_of(dataset.shard(4, 1)), (Numbers{1, 5, 9}));
    EXPECT_EQ(rows_of(dataset.batch(3).shard(2, 1)), (Numbers{3, 4, 5, 9}));
    EXPECT_EQ(rows_of(dataset.repeat().skip(8).take(4)), (Numbers{8, 9, 0, 1}));
    EXPECT_EQ(in_order(rows_of(dataset.skip(6).shuffle())), (Numbers{6, 7, 8, 9}));
  }
  EXPECT_EQ(in_memory(10).shard(4, 2).cardinality(), 2);
  EXPECT_NE(in_memory(10).skip(1).take(2).source(), nullptr);
  EXPECT_EQ(streamed(2, 5).take(3).cardinality(), std::nullopt);
}

TEST(Streams, DropRemainderLeavesOutOnlyAShortLastBatch) {
  constexpr BatchOptions kDrop{.drop_remainder = true};
  const Elements full{{0, 1, 2, 3}, {4, 5, 6, 7}};
  for (const Dataset& rows : {in_memory(10), streamed(2, 5), in_memory(10).map(unchanged), streamed(2, 4).batch(3)}) {
    const Dataset batches = rows.batch(4, kDrop);
    EXPECT_EQ(elements_of(batches.iterate(0, 0)), full);
    EXPECT_EQ(elements_of(batches.resume({0, 0, 1})), Elements{full[1]});
    EXPECT_EQ(batches.iterate(0, 0).skip(9), 2);
    EXPECT_EQ(elements_of(batches.repeat(2).iterate(0, 0)), (Elements{full[0], full[1], full[0], full[1]}));
    EXPECT_TRUE(rejects([&] { rows.batch(11, kDrop).iterate(0, 0).next(); }, {"drop_remainder", "batch of 11"}));
    for (const int first : {0, 2}) {
      data::ShareReader share(batches, first, 2, {0, 0, 1});
      EXPECT_EQ(share.next().value().rows.x[0].to_vector<std::int32_t>(), numbers_between(4 + first, 6 + first));
      EXPECT_FALSE(share.next());
    }
  }
  const Dataset arrays = in_memory(10).shuffle().batch(4, kDrop);
  EXPECT_EQ(arrays.cardinality(), 2);
  EXPECT_EQ(arrays.rows(), 8);
  EXPECT_NE(arrays.source(), nullptr);
  EXPECT_EQ(elements_of(in_memory(3).repeat().batch(4, kDrop).iterate(0, 0), 2),
            (Elements{{0, 1, 2, 0}, {1, 2, 0, 1}}));
}

TEST(Streams, AShuffleOrdersTheShardsAndMixesInItsBuffer) {
  const Dataset dataset = streamed(20, 10).shuffle(5);
  EXPECT_EQ(in_order(rows_of(dataset)), numbers_between(0, 200));
  EXPECT_EQ(rows_of(dataset), rows_of(dataset));
  EXPECT_NE(rows_of(dataset), rows_of(dataset, 2, 0));
  std::set<int> first_shards;
  for (int pass = 0; pass < 30; ++pass) first_shards.insert(rows_of(dataset.take(1), 1, pass)[0] / 10);
  EXPECT_GT(first_shards.size(), 10U);

  const Numbers one_shard = rows_of(streamed(1, 200).shuffle(5));
  EXPECT_NE(one_shard, numbers_between(0, 200));
  for (int i = 0; i < 200; ++i) EXPECT_LT(one_shard[i], i + 5);
}

TEST(Streams, TheDefaultBufferIsBoundedInBytes) {
  int made = 0;
  const Array row = Array::zeros({1, 1 << 18});  // 1 MiB.
  const Dataset endless = Dataset::from_stream([&] { return [&] { return ++made, std::optional(Batch{row}); }; });
  EXPECT_TRUE(endless.shuffle().iterate(1, 0).next());
  EXPECT_LE(made, 64);
}

TEST(Streams, CacheReadsOnceAndGivesArrays) {
  int calls = 0;
  const Dataset cached = streamed(2, 5).batch(4).map([&](const Batch& batch) { return ++calls, batch; }).cache();
  EXPECT_EQ(elements_of(cached.iterate(1, 0)), (Elements{{0, 1, 2, 3}, {4, 5, 6, 7}, {8, 9}}));
  EXPECT_EQ(rows_of(cached.repeat(2)).size(), 20U);
  EXPECT_EQ(calls, 3);
  EXPECT_NE(cached.source(), nullptr);
  const Dataset frozen = in_memory(20).shuffle().cache();
  EXPECT_EQ(rows_of(frozen, 1, 0), rows_of(frozen, 2, 1));
}

TEST(Streams, RowsMayDifferInShape) {
  const Dataset ragged = streamed(1, 9).map([](const Batch& row) {
    return Batch{Array::full({1, 1 + static_cast<int>(row.x[0].item()) % 3}, row.x[0].item())};
  });
  for (const Dataset& dataset : {ragged.take(9).shuffle(4), ragged.cache().shuffle()}) {
    Numbers seen;
    for (const Batch& row : dataset.iterate(1, 0)) {
      seen.push_back(static_cast<int>(row.x[0].at(0)));
      EXPECT_EQ(row.x[0], Array::full({1, 1 + seen.back() % 3}, seen.back()));
    }
    EXPECT_EQ(in_order(seen), numbers_between(0, 9));
  }
}

TEST(Streams, AParallelMapRunsCallsAtOnceAndKeepsTheOrder) {
  std::latch together(3);
  const auto meet = [&](Batch batch) {
    if (batch.x[0].item() < 3) together.arrive_and_wait();
    return batch;
  };
  EXPECT_EQ(rows_of(in_memory(50).map(meet, {.num_parallel_calls = 3})), numbers_between(0, 50));
}

TEST(Streams, PrefetchWorksAheadButOnlySoFar) {
  std::atomic<int> made = 0;
  {
    auto iterator = in_memory(50).map([&](const Batch& batch) { return ++made, batch; }).prefetch(3).iterate(1, 0);
    iterator.next();
    while (made < 4) std::this_thread::yield();
    EXPECT_EQ(iterator.position().elements, 1);
  }
  EXPECT_EQ(made, 4);
}

TEST(Streams, AMapsSeedFollowsThePosition) {
  const auto draw = [](const Batch& /*batch*/, std::uint64_t seed) { return Batch{Array::full({1}, seed % 1000003)}; };
  const auto drawn = [](Dataset::Iterator iterator) { return iterator.next()->x[0]; };
  const Dataset serial = streamed(1, 20).map(draw).batch(10);
  const Dataset parallel = streamed(1, 20).map(draw, {.num_parallel_calls = 4}).batch(10);
  auto iterator = serial.iterate(1, 0);
  const Array first = iterator.next()->x[0];
  EXPECT_EQ(std::set(first.values().begin(), first.values().end()).size(), 10U);
  EXPECT_EQ(drawn(parallel.iterate(1, 0)), first);
  EXPECT_NE(drawn(parallel.iterate(1, 1)), first);
  const Dataset::Position saved = iterator.position();
  EXPECT_EQ(drawn(parallel.resume(saved)), iterator.next()->x[0]);
}

TEST(Streams, AWorkersExceptionReachesTheCallerInItsTurn) {
  const auto fail = [](Batch batch) {
    if (batch.x[0].item() >= 5) throw std::domain_error(std::to_string(static_cast<int>(batch.x[0].item())));
    return batch;
  };
  const MapOptions parallel{.num_parallel_calls = 4};
  const Dataset rows = streamed(1, 30);
  for (const Dataset& dataset :
       {rows.map(fail, parallel), rows.map(fail).prefetch(8), rows.map(fail).map(unchanged, parallel).prefetch()}) {
    auto iterator = dataset.iterate(1, 0);
    for (int row = 0; row < 5; ++row) EXPECT_EQ(iterator.next()->x[0].item(), row);
    for (int attempt = 0; attempt < 2; ++attempt) {
      try {
        iterator.next();
        ADD_FAILURE() << "nothing was thrown";
      } catch (const std::domain_error& error) {
        EXPECT_STREQ(error.what(), "5");
      }
    }
    EXPECT_EQ(iterator.position().elements, 5);
  }
}

// A random chain of operations, and its twin with threads between them.
std::pair<Dataset, Dataset> random_stream_chain(RandomStream& random) {
  const int shards = 1 + static_cast<int>(random.below(10));
  Dataset plain = random.below(3) == 0 ? in_memory(5 * shards) : streamed(shards, 5);
  Dataset threaded = plain;
  for (int length = static_cast<int>(random.below(7)); length > 0; --length) {
    if (random.below(3) == 0) threaded = threaded.map(unchanged, {.num_parallel_calls = 2});
    if (random.below(3) == 0) threaded = threaded.prefetch(1 + random.below(3));
    const std::uint32_t operation = random.below(9);
    const int number = 1 + static_cast<int>(random.below(5));
    const bool is_long = plain.iterate(1, 0).skip(10) == 10;
    for (Dataset* dataset : {&plain, &threaded}) {
      if (operation == 0) *dataset = dataset->shuffle(3 * number);
      if (operation == 1 || operation == 2) *dataset = dataset->batch(number);
      if (operation == 3) *dataset = dataset->repeat(2);
      if (operation == 4) *dataset = dataset->repeat();
      if (operation == 5) *dataset = dataset->take(7 * number);
      if (operation == 6 && is_long) *dataset = dataset->skip(number);
      if (operation == 7 && is_long) *dataset = dataset->shard(number, number / 2);
      if (operation == 8 && !dataset->is_endless()) *dataset = dataset->cache();
    }
  }
  return {plain, threaded};
}

TEST(Streams, AnyChainRestoresItsPosition) {
  constexpr std::size_t kLimit = 40;
  for (int trial = 0; trial < 300; ++trial) {
    SCOPED_TRACE(trial);
    RandomStream random(trial);
    const auto [plain, threaded] = random_stream_chain(random);
    const Elements all = elements_of(plain.iterate(3, 2), kLimit);
    ASSERT_EQ(elements_of(threaded.iterate(3, 2), kLimit), all);
    if (plain.cardinality()) {
      ASSERT_EQ(plain.iterate(3, 2).skip(INT64_MAX), plain.cardinality());
    }
    for (const Dataset& dataset : {plain, threaded}) {
      auto iterator = dataset.iterate(3, 2);
      std::size_t place = 0;
      for (std::size_t goal = random.below(4); goal < all.size(); goal = place + random.below(12)) {
        ASSERT_EQ(iterator.skip(goal - place), static_cast<std::int64_t>(goal - place));
        ASSERT_EQ(elements_of(dataset.resume(iterator.position()), 1), Elements{all[goal]});
        ASSERT_EQ(iterator.next().value().x[0].to_vector<std::int32_t>(), all[goal]);
        place = goal + 1;
      }
      if (all.size() < kLimit) {
        ASSERT_EQ(iterator.skip(1000), static_cast<std::int64_t>(all.size() - place));
      }
    }
  }
}

TEST(Streams, BadArgumentsAreNamed) {
  EXPECT_TRUE(rejects([] { in_memory(3).take(0); }, {"take", "0"}));
  EXPECT_TRUE(rejects([] { in_memory(3).skip(3); }, {"skip", "nothing is left of the 3"}));
  EXPECT_TRUE(rejects([] { in_memory(3).shard(2, 2); }, {"shard", "from 0 to 1"}));
  EXPECT_TRUE(rejects([] { in_memory(3).repeat().cache(); }, {"cache before repeat"}));
  EXPECT_TRUE(rejects([] { in_memory(3).prefetch(0); }, {"prefetch", "0"}));
  EXPECT_TRUE(rejects([] { in_memory(3).map(unchanged, {0}); }, {"num_parallel_calls"}));
  EXPECT_TRUE(rejects([] { streamed(0, 1); }, {"shards", "0"}));
  EXPECT_TRUE(rejects([] { streamed(2, 0).repeat().iterate(1, 0).next(); }, {"no rows"}));
  EXPECT_TRUE(rejects([] { streamed(1, 3).resume({.elements = 4}); }, {"only 3"}));
  const auto uneven = [] { return std::optional(Batch{Array::zeros({2}), Array::zeros({1})}); };
  EXPECT_TRUE(rejects([&] { Dataset::from_stream([&] { return uneven; }).begin(); }, {"reader", "x has 2 rows"}));
}

}  // namespace
}  // namespace kerata
