#include "core/random.h"

#include <thread>

#include "kerata/seed.h"
#include "support/testing.h"

namespace kerata {
namespace {

TEST(RandomStream, IsSplitMix64) {
  RandomStream random(0);
  EXPECT_EQ(random.bits(), 0xe220a8397b1dcdafU);
  EXPECT_EQ(random.bits(), 0x6e789e6aa1b965f4U);
}

TEST(RandomStream, HasTheRightMoments) {
  constexpr int kDraws = 40000;
  RandomStream random(1);
  double uniform = 0;
  double normal = 0;
  double normal_squared = 0;
  for (int i = 0; i < kDraws; ++i) {
    uniform += random.uniform();
    const double value = random.normal();
    normal += value;
    normal_squared += value * value;
  }
  // Four standard errors each.
  EXPECT_NEAR(uniform / kDraws, 0.5, 0.006);
  EXPECT_NEAR(normal / kDraws, 0, 0.02);
  EXPECT_NEAR(normal_squared / kDraws, 1, 0.03);
}

TEST(Seed, EachThreadHasItsOwnSequence) {
  set_random_seed(3);
  const std::uint32_t first = next_seed();
  EXPECT_NE(next_seed(), first);
  set_random_seed(3);
  std::thread([] { set_random_seed(4); }).join();
  EXPECT_EQ(next_seed(), first);
}

}  // namespace
}  // namespace kerata
