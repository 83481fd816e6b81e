#include <atomic>
#include <csignal>
#include <thread>

#include "kerata/kerata.h"
#include "support/devices.h"
#include "support/testing.h"

namespace kerata::test {
namespace {

// `x`, after a loop that does not end while `stuck` is above 0.
Tensor after_waiting(const Tensor& x, const Tensor& stuck) {
  const Tensors last = while_loop([](const Tensors& now) { return now[0] > 0; },
                                  [](const Tensors& now) { return Tensors{sqrt(now[0])}; }, {stop_gradient(stuck)});
  return x + stop_gradient(last[0]);
}

TEST(InterruptScope, AnotherThreadStopsACallAndTheVariablesAreAsBefore) {
  for (const std::string& name : device_names()) {
    const DeviceScope on(Placement::of_type(name));
    const Variable total(Array::full({1000}, 1));
    const auto add = function([&](const Tensor& stuck) {
      total.assign(total * 2);
      total.assign(after_waiting(total, stuck));
    });
    add(Array::scalar(0));
    {
      std::atomic<bool> stop = false;
      const InterruptScope outer([&] { return stop.load(); });
      const InterruptScope inner([] { return false; });
      const std::jthread other([&] { stop = true; });
      EXPECT_THROW(add(Array::scalar(1)), Interrupted) << name;
    }
    add(Array::scalar(0));
    EXPECT_EQ(total.to_array(), Array::full({1000}, 4)) << name;
  }
}

TEST(InterruptScope, ScopesMayEndInAnyOrder) {
  std::optional<InterruptScope> outer(std::in_place, [] { return true; }), inner(std::in_place, [] { return false; });
  EXPECT_THROW(InterruptScope::check(), Interrupted);
  outer.reset();
  EXPECT_NO_THROW(InterruptScope::check());
  inner.reset();
  EXPECT_FALSE(InterruptScope::is_open());
}

struct WaitingLayer : UnaryLayer {
  explicit WaitingLayer(Variable stuck) : stuck(std::move(stuck)) {}
  Tensor call(const Tensor& x, Call& /*call*/) const override { return after_waiting(x, stuck); }
  Variable stuck;
};

// An epoch is 6 steps. After `last_step` the next call never ends, and SIGTERM comes while it runs.
class EndlessStep : public ::testing::Test {
 protected:
  struct Trap : Callback {
    Trap(EndlessStep& test, std::int64_t last_step) : test(test), last_step(last_step) {}
    void on_train_batch_end(Progress& progress) override {
      if (progress.total_steps != last_step) return;
      test.stuck.assign(1);
      test.is_stuck = true;
    }
    EndlessStep& test;
    std::int64_t last_step;
  };

  Arrays train(std::vector<CallbackRef> callbacks) {
    set_random_seed(1);
    stuck.assign(0);
    Sequential model{Input({6}), Dense(8), make_layer<WaitingLayer>(stuck), Dropout(0.3), Dense(1)};
    model.compile({.optimizer = Adam(), .loss = "mse"});
    model.fit(
        x, y,
        {.batch_size = 8, .epochs = 2, .verbose = 0, .callbacks = std::move(callbacks), .validation_data = {x, y}});
    return model.get_weights();
  }

  void expect_resuming_after(std::int64_t last_step, const std::string& place) {
    {
      const InterruptScope in_the_loop([&] {
        if (std::exchange(is_stuck, false)) raise(SIGTERM);
        return false;
      });
      EXPECT_THROW(train({BackupAndRestore(folder.path()), Trap(*this, last_step)}), Interrupted);
    }
    EXPECT_EQ(train({BackupAndRestore(folder.path())}), train({}));
    EXPECT_TRUE(log.has(place)) << log.text();
  }

  Array x = random_array({43, 6}, 1), y = random_array({43}, 2);
  Variable stuck{Array::scalar(0)};
  bool is_stuck = false;
  TemporaryFolder folder;
  CapturedLog log;
};

TEST_F(EndlessStep, ASignalSavesTheRunAsItWasBeforeThatStep) { expect_resuming_after(8, "epoch 2, step 2"); }

TEST_F(EndlessStep, ASignalSavesTheRunAsItWasBeforeThatValidation) { expect_resuming_after(6, "epoch 1, step 6"); }

}  // namespace
}  // namespace kerata::test
