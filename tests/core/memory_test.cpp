#include "core/memory.h"

#include <set>

#include "support/testing.h"

namespace kerata::test {
namespace {

// As a run does that makes one array an epoch, and keeps the epoch's logs.
TEST(Allocate, SmallObjectsThatLiveOnDoNotKeepABlockFromBeingUsedAgain) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "a sanitizer has a heap of its own";
#endif
  constexpr std::size_t kRounds = 1000;
  std::vector<std::string> logs;
  std::set<const std::byte*> places;
  logs.reserve(8 * kRounds);
  for (std::size_t round = 0; round < kRounds; ++round) {
    const std::shared_ptr<std::byte> block = allocate(100'000);
    ASSERT_EQ(reinterpret_cast<std::uintptr_t>(block.get()) % 64, 0);
    // By the 100 kB, since the small objects move the block along a little.
    places.insert(block.get() - reinterpret_cast<std::uintptr_t>(block.get()) % 100'000);
    for (std::size_t size = 16; size <= 128; size += 16) logs.emplace_back(size, 'x');
  }
  EXPECT_LT(places.size(), kRounds / 10);
}

}  // namespace
}  // namespace kerata::test
