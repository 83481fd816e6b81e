#include <algorithm>

#include "backends/collectives.h"
#include "data/share.h"
#include "kerata/kerata.h"
#include "support/testing.h"

namespace kerata::test {
namespace {

// The first of two ranks that are alike in every way. Like a slow network, it delivers a sum only when that is awaited.
struct TwinRanks final : backends::Collectives {
  int rank() const override { return 0; }
  void gather_to_first(std::span<const std::byte> own, std::span<std::byte> all) override { gather(own, all); }
  void scatter_sum(std::span<const std::byte>, std::span<std::byte>) override { FAIL() << "nothing is sharded"; }
  void abandon() override {}
  int size() const override { return 2; }
  Ticket start_sum(std::span<std::byte> elements, DType /*dtype*/) override {
    sums.emplace_back(reinterpret_cast<float*>(elements.data()), elements.size() / sizeof(float));
    events.push_back(std::ssize(sums.back()));
    return {0, std::ssize(sums) - 1};
  }
  void wait(Ticket ticket) override {
    for (float& element : sums[ticket.number]) element *= 2;
    events.push_back(-std::ssize(sums[ticket.number]));
  }
  void broadcast(std::span<std::byte> /*bytes*/) override {}
  void gather(std::span<const std::byte> own, std::span<std::byte> all) override {
    std::ranges::copy(own, std::ranges::copy(own, all.begin()).out);
  }

  std::vector<std::span<float>> sums;
  std::vector<std::int64_t> events;  // The number of elements for a start, and its negative for a wait.
};

TEST(Buckets, StartLastLayerFirstAndAreAwaitedAfterTheBackwardPass) {
  TwinRanks ranks;
  Sequential model{Input({600}), Dense(700), Dense(800), Dense(900), Dense(4), Dense(4), Dense(4), Dense(1)};
  model.compile({.optimizer = "adam", .loss = "mse"});
  model.to(Strategy(Placement().across(ranks))).fit(random_array({8, 600}, 1), random_array({8}, 2), {.verbose = 0});

  std::vector<std::int64_t> large = ranks.events;
  std::erase_if(large, [](std::int64_t event) { return std::abs(event) < 100'000; });
  EXPECT_EQ(large, (std::vector<std::int64_t>{800 * 900, 700 * 800, 600 * 700, -800 * 900, -700 * 800, -600 * 700}));
  EXPECT_LE(ranks.sums.size(), 9) << "the small gradients should share a bucket";
}

TEST(Buckets, GiveTheSumsWhereverTheyAreUsed) {
  TwinRanks ranks;
  const Variable state(Array({2}, {1, 2}));
  const auto step = function([&](const Tensor& x) {
    const Tensor first = all_reduce(x), squares = all_reduce(first * x);
    state.assign(all_reduce(state + x));
    const auto body = [](const Tensors& carry, const Tensors& row) {
      return ScanResult{{all_reduce(carry[0] + row[0])}, {}};
    };
    return Tensors{first, squares, all_reduce(x + 1) + x, scan(body, {sum(x)}, {x}).carries[0]};
  });
  const std::vector<PerReplica> results = Strategy(Placement().across(ranks)).run(step, Array({2}, {3, 4}));
  EXPECT_EQ(results[0].values[0].to_array(), Array({2}, {6, 8}));
  EXPECT_EQ(results[1].values[0].to_array(), Array({2}, {36, 64}));
  EXPECT_EQ(results[2].values[0].to_array(), Array({2}, {11, 14}));
  EXPECT_EQ(results[3].values[0].item(), ((7 + 3) * 2 + 4) * 2);
  EXPECT_EQ(state.to_array(), Array({2}, {8, 12}));
}

TEST(ShareReader, GivesTheRowsThatAWholeBatchHasThere) {
  const auto same = [](Batch batch) { return batch; };
  for (const std::int64_t rows : {1, 10, 11, 14}) {
    const Dataset source = Dataset::from_arrays(random_array({rows, 2}, rows)).shuffle();
    for (const Dataset& batches :
         {source.batch(5),
          source.map(same, {.num_parallel_calls = 2}).batch(5).prefetch().map(same, {.row_wise = true}),
          source.batch(3).batch(5), source.batch(5).map(same), source.batch(5).repeat(2)}) {
      for (const std::int64_t first : {0, 2, 4, 6}) {
        const Dataset::Position position{.seed = 1, .pass = 2, .elements = rows > 10 ? 1 : 0};
        data::ShareReader reader(batches, first, 2, position);
        for (const Batch& whole : batches.resume(position)) {
          const data::ShareReader::Part part = reader.next().value();
          ASSERT_EQ(part.batch_rows, whole.rows());
          if (first < whole.rows()) {
            EXPECT_EQ(part.rows.x[0], whole.x[0].slice(first, std::min(first + 2, whole.rows())));
          } else {
            EXPECT_EQ(part.rows.rows(), 1);
          }
        }
        EXPECT_FALSE(reader.next());
      }
    }
  }
}

}  // namespace
}  // namespace kerata::test
