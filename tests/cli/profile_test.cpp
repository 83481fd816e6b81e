#include "cli/program.h"
#include "kerata/layers.h"
#include "kerata/model.h"

namespace kerata::test {
namespace {

using Profile = ProgramTest;

TEST_F(Profile, CountsEachKernelOfTheTimedStepsAndNestsLoops) {
  // With tanh it would be one kernel, and no loop.
  Sequential model{Input({28, 28}), SimpleRNN(16, {.activation = "relu"}), Dense(10, {.activation = "softmax"})};
  model.compile({.loss = "sparse_categorical_crossentropy"});
  model.save(folder_ / "rnn.keras");
  const Config result =
      json("bench rnn.keras --scale 1/255 --device cpu --batch-size 8 --warmup 7 --steps 3 --no-test --profile");
  const Config& profile = result.at("results").as_list()[0].at("profile");

  double percent = 0, flops = 0;
  int looped = 0;
  for (const Config& kernel : profile.at("kernels").as_list()) {
    const bool in_loop = kernel.at("depth").as_integer() == 1;
    EXPECT_EQ(kernel.at("calls").as_integer(), in_loop ? 28 : 1) << kernel.dump();
    looped += in_loop;
    if (in_loop) continue;
    percent += kernel.at("percent_of_time").as_number();
    flops += kernel.at("gflops").as_number() * kernel.at("ms").as_number() * 1e6;
  }
  EXPECT_GT(looped, 0);
  EXPECT_NEAR(percent, 100, 1e-6);
  const double products = 2.0 * 8 * (28 * (2 * 28 * 16 + 3 * 16 * 16) + 3 * 16 * 10);
  EXPECT_GT(flops, 0.99 * products);
  EXPECT_LT(flops, 1.5 * products);
  EXPECT_GT(profile.at("peak_gflops").as_number(), 0);
  EXPECT_GT(profile.at("peak_gb_per_second").as_number(), 0);
}

}  // namespace
}  // namespace kerata::test
