#include "backends/remote/server/budget.h"

#include <thread>

#include "support/testing.h"

namespace kerata::test {
namespace {

using backends::remote::Budget;

TEST(RemoteBudget, HoldsAClientToItsOwnLimitAndToThatOfAll) {
  Budget all(100), first(60, &all), second(60, &all);
  {
    const Budget::Share held = first.take(60, "this");
    EXPECT_TRUE(rejects([&] { first.take(1, "this"); }, {"60 B in use", "a client may use 60 B"}));
    EXPECT_TRUE(rejects([&] { second.take(41, "this"); }, {"60 B in use", "all clients may use 100 B"}));
    EXPECT_TRUE(rejects([&] { first.take(UINT64_MAX, "this"); }, {"a client may use 60 B"}));
    EXPECT_EQ(all.used(), 60U);
  }
  EXPECT_EQ(all.used() + first.used() + second.used(), 0U);
}

TEST(RemoteBudget, OneClientsRefusedRequestsDoNotCrowdOutAnothers) {
  Budget all(100), greedy(60, &all), modest(60, &all);
  std::atomic<bool> asking = true;
  const std::jthread other([&] {
    for (int i = 0; i < 5000; ++i) EXPECT_THROW(greedy.take(1000, "this"), InputError);
    asking = false;
  });
  while (asking) ASSERT_NO_THROW(modest.take(1, "this"));
}

}  // namespace
}  // namespace kerata::test
