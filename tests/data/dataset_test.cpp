#include "kerata/dataset.h"

#include <map>
#include <numeric>
#include <set>

#include "core/random.h"
#include "kerata/seed.h"
#include "support/testing.h"

namespace kerata {
namespace {

using RowList = std::vector<std::int32_t>;
using RowLists = std::vector<RowList>;

Array row_numbers(int count) {
  RowList numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return {{count}, numbers};
}

// Each row's x, y and weight are its number.
Dataset numbered(int rows) { return Dataset::from_arrays(row_numbers(rows), row_numbers(rows), row_numbers(rows)); }

RowLists drain(Dataset::Iterator iterator, std::size_t limit = 1000) {
  RowLists elements;
  for (const Batch& batch : iterator) {
    EXPECT_EQ(batch.y.at(0), batch.x.at(0));
    EXPECT_EQ(batch.sample_weight, batch.x.at(0));
    elements.push_back(batch.x[0].to_vector<std::int32_t>());
    if (elements.size() == limit) break;
  }
  return elements;
}

RowLists first_pass(const Dataset& dataset, std::size_t limit = 1000) { return drain(dataset.iterate(1, 0), limit); }

template <class T>
std::vector<T> sorted(std::vector<T> items) {
  std::sort(items.begin(), items.end());
  return items;
}

TEST(Dataset, BatchesKeepTheOrderAndTheShortTail) {
  EXPECT_EQ(first_pass(numbered(3)), (RowLists{{0}, {1}, {2}}));
  EXPECT_EQ(first_pass(numbered(5).batch(2)), (RowLists{{0, 1}, {2, 3}, {4}}));
  EXPECT_EQ(first_pass(numbered(5).batch(2).batch(3)), (RowLists{{0, 1, 2}, {3, 4}}));
}

TEST(Dataset, RepeatBeforeBatchFillsBatchesAcrossRounds) {
  EXPECT_EQ(first_pass(numbered(3).repeat().batch(2), 3), (RowLists{{0, 1}, {2, 0}, {1, 2}}));
  EXPECT_EQ(first_pass(numbered(3).batch(2).repeat(2)), (RowLists{{0, 1}, {2}, {0, 1}, {2}}));
}

TEST(Dataset, TheOrderDependsOnTheSeedAndThePassAlone) {
  const Dataset dataset = numbered(50).shuffle().batch(50);
  const RowLists order = drain(dataset.iterate(7, 3));
  EXPECT_EQ(sorted(order[0]), row_numbers(50).to_vector<std::int32_t>());
  EXPECT_EQ(order, drain(dataset.iterate(7, 3)));
  EXPECT_NE(order, drain(dataset.iterate(7, 4)));
  EXPECT_NE(order, drain(dataset.iterate(8, 3)));

  const Dataset seeded = numbered(50).shuffle(10, {.seed = 7}).batch(50);
  EXPECT_EQ(order, drain(seeded.iterate(99, 3)));
  EXPECT_NE(order, drain(seeded.iterate(99, 4)));
}

TEST(Dataset, EveryPermutationIsEquallyLikely) {
  const Dataset dataset = numbered(3).shuffle().repeat(6000).batch(3);
  std::map<RowList, int> counts;
  for (auto iterator = dataset.iterate(1, 0); auto rows = iterator.next_rows();) ++counts[*rows];
  ASSERT_EQ(counts.size(), 6U);
  for (const auto& [order, count] : counts) EXPECT_NEAR(count, 1000, 120);  // Four standard deviations.
}

TEST(Dataset, EachRoundIsANewPermutation) {
  for (const Dataset& dataset : {numbered(20).shuffle().repeat(), numbered(20).repeat().shuffle()}) {
    const RowLists rounds = first_pass(dataset.batch(20), 4);
    EXPECT_EQ(std::set(rounds.begin(), rounds.end()).size(), 4U);
    for (const RowList& round : rounds) EXPECT_EQ(sorted(round), row_numbers(20).to_vector<std::int32_t>());
  }
}

TEST(Dataset, ShuffleAfterBatchShufflesBatches) {
  const Dataset batches = numbered(41).batch(2);
  EXPECT_NE(first_pass(batches.shuffle()), first_pass(batches));
  EXPECT_EQ(sorted(first_pass(batches.shuffle())), first_pass(batches));
}

TEST(Dataset, MapRunsOnlyForWhatIsRead) {
  int calls = 0;
  const Dataset dataset = numbered(100).batch(2).map([&](Batch batch) {
    ++calls;
    batch.x[0] = batch.x[0] / 2;
    return batch;
  });
  EXPECT_EQ(dataset.source(), nullptr);
  auto iterator = dataset.iterate(1, 0);
  iterator.skip(10);
  EXPECT_EQ(iterator.next()->x[0], Array({2}, {10, 10.5}));
  EXPECT_EQ(dataset.shuffle().iterate(1, 0).next()->rows(), 2);
  EXPECT_EQ(calls, 2);
}

TEST(Dataset, SkipIsCheapFarIntoAnEndlessPass) {
  auto iterator = numbered(7).repeat().batch(3).iterate(1, 0);
  iterator.skip(7'000'000'000'001);
  EXPECT_EQ(iterator.next_rows(), (RowList{3, 4, 5}));
}

TEST(Dataset, EightBitImagesStayEightBit) {
  const Array images = Array::full({6, 2}, 51, DType::UInt8) / 255;
  const Batch batch = *Dataset::from_arrays(images).shuffle().batch(4).iterate(1, 0).next();
  EXPECT_EQ(batch.x[0].stored().dtype(), DType::UInt8);
  EXPECT_FLOAT_EQ(batch.x[0].at(0), 0.2F);
}

TEST(Dataset, EachRangeForShufflesAnewUnderTheGlobalSeed) {
  const auto loop = [] {
    RowList rows;
    for (const Batch& batch : numbered(30).shuffle()) rows.push_back(static_cast<int>(batch.x[0].item()));
    return rows;
  };
  set_random_seed(5);
  const RowList first = loop();
  EXPECT_NE(first, loop());
  set_random_seed(5);
  EXPECT_EQ(first, loop());
}

// A random chain of operations, and its twin in which maps that change nothing come between them.
std::pair<Dataset, Dataset> random_chain(int rows, RandomStream& random) {
  Dataset plain = numbered(rows);
  Dataset mapped = plain;
  for (int length = static_cast<int>(random.below(6)); length > 0; --length) {
    if (random.below(2) == 0) mapped = mapped.map([](Batch batch) { return batch; });
    const std::uint32_t operation = random.below(7);
    const int number = 1 + static_cast<int>(random.below(5));
    for (Dataset* dataset : {&plain, &mapped}) {
      *dataset = operation < 2   ? dataset->shuffle()
                 : operation < 5 ? dataset->batch(number)
                 : operation < 6 ? dataset->repeat(1 + number % 2)
                                 : dataset->repeat();
    }
  }
  return {plain, mapped};
}

TEST(Dataset, AnyChainOfOperationsKeepsItsPromises) {
  constexpr std::size_t kLimit = 400;
  for (int trial = 0; trial < 200; ++trial) {
    SCOPED_TRACE(trial);
    RandomStream random(trial);
    const int rows = 1 + static_cast<int>(random.below(11));
    const auto [plain, mapped] = random_chain(rows, random);
    const RowLists all = first_pass(plain, kLimit);
    ASSERT_EQ(first_pass(mapped, kLimit), all);
    ASSERT_EQ(plain.cardinality().value_or(kLimit), std::ssize(all));

    std::vector<std::int64_t> uses(rows);
    auto by_number = plain.iterate(1, 0);
    for (const RowList& element : all) {
      ASSERT_EQ(by_number.next_rows(), element);
      ASSERT_LE(std::ssize(element), plain.batch_size().value_or(1));
      for (const std::int32_t row : element) ++uses[row];
    }
    if (!plain.is_endless()) {
      ASSERT_EQ(uses, std::vector(rows, *plain.rows() / rows));
    }

    for (const Dataset& dataset : {plain, mapped}) {
      auto iterator = dataset.iterate(1, 0);
      for (std::size_t position = 0; position < 100; ++position) {
        const std::uint32_t skipped = random.below(15);
        iterator.skip(skipped);
        position += skipped;
        const std::optional<Batch> batch = iterator.next();
        ASSERT_EQ(batch.has_value(), position < all.size());
        if (!batch) break;
        ASSERT_EQ(batch->x[0].to_vector<std::int32_t>(), all[position]);
      }
    }
  }
}

TEST(Dataset, BadArgumentsAreNamed) {
  using test::rejects;
  EXPECT_TRUE(rejects([] { Dataset::from_arrays(row_numbers(3), row_numbers(4)); }, {"x has 3 rows", "y has 4"}));
  EXPECT_TRUE(rejects([] { Dataset::from_arrays({row_numbers(3), row_numbers(2)}); }, {"x[0]", "x[1] has 2"}));
  EXPECT_TRUE(rejects([] { Dataset::from_arrays(row_numbers(3), {}, row_numbers(1)); }, {"sample_weight has 1"}));
  EXPECT_TRUE(rejects([] { Dataset::from_arrays(Array::scalar(1)); }, {"scalar"}));
  EXPECT_TRUE(rejects([] { Dataset::from_arrays({}); }, {"no array"}));
  EXPECT_TRUE(rejects([] { numbered(0); }, {"no rows"}));
  EXPECT_TRUE(rejects([] { numbered(3).batch(0); }, {"batch size", "0"}));
  EXPECT_TRUE(rejects([] { numbered(3).repeat().batch(INT64_MAX); }, {"too large for memory"}));
  EXPECT_TRUE(rejects([] { numbered(3).repeat(-1); }, {"repeat", "-1"}));
  const Dataset grown = numbered(3).map([](const Batch&) { return Batch{row_numbers(2)}; });
  EXPECT_TRUE(rejects([&] { grown.iterate(1, 0).next(); }, {"given 1 rows", "returned 2"}));
  EXPECT_TRUE(rejects([&] { grown.iterate(1, 0).next_rows(); }, {"no map"}));
}

}  // namespace
}  // namespace kerata
