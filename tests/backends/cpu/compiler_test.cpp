#include <algorithm>

#include "backends/cpu/compiler/arena.h"
#include "backends/cpu/compiler/schedule.h"
#include "backends/cpu/cpu_check.h"

namespace kerata::backends::cpu {
namespace {

TEST(CpuArena, KeepsApartWhatLivesAtOnceAndWastesLittle) {
  // The longer lists are more than a search is made for.
  for (const int steps : {1, 30, 500, 6000}) {
    for (const std::int64_t sizes : {1, 40}) {
      SCOPED_TRACE(testing::Message() << steps << " steps, " << sizes << " sizes");
      test::RandomInputs random(steps);
      std::vector<Tenancy> tenancies(steps);
      for (int i = 0; i < steps; ++i) {
        tenancies[i] = {random.between(1, sizes), i, i + static_cast<int>(random.between(0, 30))};
      }
      const std::int64_t arena_bytes = assign_offsets(tenancies);

      std::int64_t most_alive = 0;
      for (int i = 0; i < steps; ++i) {
        const Tenancy& tenancy = tenancies[i];
        ASSERT_LE(tenancy.offset + tenancy.bytes, arena_bytes);
        std::int64_t alive = tenancy.bytes;
        for (int j = std::max(i - 30, 0); j < i; ++j) {
          const Tenancy& other = tenancies[j];
          if (other.last < i) continue;
          alive += other.bytes;
          ASSERT_TRUE(other.offset + other.bytes <= tenancy.offset || tenancy.offset + tenancy.bytes <= other.offset);
        }
        most_alive = std::max(most_alive, alive);
      }
      EXPECT_LE(arena_bytes, sizes == 1 ? most_alive : most_alive * 3 / 2);
    }
  }
}

TEST(CpuSchedule, FreesMemoryFirstAndUpdatesStateAfterItsReaders) {
  constexpr std::int64_t kLarge = 1 << 20;
  const std::vector<SlotInfo> slots{{.bytes = kLarge, .external = true},
                                    {.bytes = kLarge, .destination = 0},
                                    {.bytes = kLarge},
                                    {.bytes = kLarge},
                                    {.bytes = kLarge},
                                    {.bytes = 4},
                                    {.bytes = 4, .in_flight = true},
                                    {.bytes = 4}};
  const std::vector<Step> steps{
      {.name = "update", .reads = {0}, .writes = {1}},    {.name = "start", .writes = {6}},
      {.name = "wait", .reads = {6}, .writes = {7}},      {.name = "grow", .reads = {0}, .writes = {2}},
      {.name = "grow more", .reads = {0}, .writes = {3}}, {.name = "last read", .reads = {2}, .writes = {4}},
      {.name = "shrink", .reads = {2}, .writes = {5}}};
  std::vector<std::string> names;
  for (const Step& step : schedule(steps, slots)) names.push_back(step.name);
  EXPECT_EQ(names, (std::vector<std::string>{"start", "grow", "shrink", "last read", "grow more", "update", "wait"}));
}

TEST(CpuPasses, InlineACompositeThatHasNoKernelInBodiesToo) {
  test::RandomInputs in(0);
  const graph::Value x = in.floats({5}), inner = graph::parameter(x->type), carry = graph::parameter(x->type);
  const auto body = [](const graph::Value& parameter, const graph::Value& result) {
    return std::make_shared<graph::Graph>(graph::Graph{{parameter}, {result}});
  };
  const auto squared = [&](const graph::Value& value) {
    return graph::composite({value}, {"unheard_of"}, body(inner, inner * inner)).front();
  };
  test::expect_reference_results(in,
                                 graph::scan({squared(x)}, body(carry, squared(carry)), {.length = 2, .carries = 1}));
}

}  // namespace
}  // namespace kerata::backends::cpu
