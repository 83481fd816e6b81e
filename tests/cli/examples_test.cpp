#include <fstream>
#include "cli/program.h"
#include "kerata/io.h"

namespace kerata::test {
namespace {

class Examples : public ProgramTest {
 protected:
  // The number that the program prints after `label`.
  double result(const std::string& name, const std::string& arguments, const std::string& label) const {
    const Outcome outcome = run(arguments, "example_" + name);
    EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
    EXPECT_TRUE(contains(outcome.out, label)) << outcome.out;
    return std::stod(outcome.out.substr(outcome.out.find(label) + label.size()));
  }
};

TEST_F(Examples, TheDenseClassifiersLearn) {
  write_digits("mnist.npz", 4000, 500);
  EXPECT_GT(result("mlp", "", "Test accuracy:"), 0.8);
  write_digits("mnist.npz", 1280, 128);
  EXPECT_GT(result("big_mlp", "1", "Test accuracy:"), 0.3);
}

TEST_F(Examples, TheConvolutionalOnesTakeAStep) {
  write_digits("mnist.npz", 200, 50);
  for (const char* name : {"wide_conv", "convnet"}) EXPECT_GT(result(name, "1", "Test accuracy:"), 0) << name;
}

TEST_F(Examples, NonnegClampsItsKernels) {
  save_npz(folder_ / "table.npz", {{"x", random_array({64, 57}, 1)}, {"y", random_array({64, 3}, 2)}});
  EXPECT_EQ(result("nonneg", "table.npz 1", "Least constrained weight:"), 0);
}

TEST_F(Examples, AProductAndACustomLoopRunOnEveryReplica) {
  EXPECT_EQ(result("placement", "xla-cpu", "Sum over the replicas:"), 8 * (22 + 28 + 49 + 64));
  EXPECT_GT(result("custom_loop", "xla-cpu", "Test accuracy:"), 0.85);
}

TEST_F(Examples, TheAutoencoderAndTheForecasterLearn) {
  EXPECT_LT(result("vae", "5", "Test loss:"), 190);  // The mean image scores about 207.
  EXPECT_LT(result("forecaster", "", "Mean error on the last fifth:"), 0.15);
}

TEST_F(Examples, TheGptGoesOnWithItsText) {
  const std::string line = "a compiled step runs on every core, and nothing is lost when a machine vanishes. ";
  std::ofstream(folder_ / "text.txt") << line << line << line;
  const Outcome outcome = run("text.txt 150", "example_char_gpt");
  EXPECT_EQ(outcome.out, line.substr(0, 64) + "\n") << outcome.err;
}

TEST_F(Examples, TheGanEndsAsAnUnbrokenOneAfterItIsKilled) {
  result("gan", "8", "Generator's loss:");
  const Arrays unbroken = load_model(folder_ / "generator.keras").get_weights();
  std::filesystem::remove(folder_ / "generator.keras");
  const std::filesystem::path gan = std::filesystem::read_symlink("/proc/self/exe").replace_filename("example_gan");
  run("--version; '" + gan.string() +
      "' 8 2> log & until ls gan-run/*.ckpt > log 2>&1 || [ -e generator.keras ] || ! kill -0 $!; do sleep 0.01; done; "
      "kill -9 $!; wait");
  ASSERT_FALSE(std::filesystem::exists(folder_ / "generator.keras"));
  EXPECT_TRUE(contains(run("8", "example_gan").err, "Resuming"));
  EXPECT_EQ(load_model(folder_ / "generator.keras").get_weights(), unbroken);
}

TEST_F(Examples, TheGanAgreesOnOneReplicaAndOnEight) {
  const double alone = result("gan", "1", "Generator's loss:");
  EXPECT_NEAR(result("gan", "1 xla-cpu", "Generator's loss:"), alone, 1e-4 * alone);
}

}  // namespace
}  // namespace kerata::test
