#include "cli/program.h"
#include "core/file.h"
#include "core/format.h"
#include "kerata/io.h"

namespace kerata::test {
namespace {

std::vector<std::string> keys_of(const Config& object) {
  std::vector<std::string> keys;
  for (const auto& [key, value] : object.as_object()) keys.push_back(key);
  return keys;
}

class Train : public ProgramTest {
 protected:
  Train() { write_digits("d.npz", 100, 30); }

  // The losses of two short epochs of mlp.
  Config losses(const std::string& flags, const std::string& data = "d.npz") const {
    return json("train mlp --epochs 2 --batch-size 32 --data " + data + " " + flags).at("history").at("loss");
  }
};

TEST_F(Train, MlpLearnsTheBuiltInDigitsAndReportsEveryKey) {
  using Keys = std::vector<std::string>;
  const Config result = json("train mlp --data mnist-5k --device cpu");
  EXPECT_EQ(keys_of(result), (Keys{"history", "epoch_seconds", "compilations", "compile_seconds", "device", "replicas",
                                   "test", "output"}));
  EXPECT_EQ(keys_of(result.at("history")), (Keys{"loss", "sparse_categorical_accuracy"}));
  EXPECT_EQ(keys_of(result.at("test")), (Keys{"loss", "sparse_categorical_accuracy", "samples"}));
  EXPECT_EQ(result.at("history").at("loss").as_list().size(), 5U);
  EXPECT_EQ(result.at("epoch_seconds").as_list().size(), 5U);
  EXPECT_EQ(result.at("compilations").as_integer(), 2);
  EXPECT_EQ(result.at("device").as_string(), "cpu");
  EXPECT_EQ(result.at("replicas").as_integer(), 1);
  EXPECT_EQ(result.at("test").at("samples").as_integer(), 1000);
  EXPECT_GT(result.at("test").at("sparse_categorical_accuracy").as_number(), 0.85);
}

TEST_F(Train, MlpReachesKerasAccuracyOnMnist) {
  const char* shared = std::getenv("KERATA_TEST_DATA");
  if (shared == nullptr) GTEST_SKIP() << "KERATA_TEST_DATA is not set";
  const Config result = json(fmt::format("train mlp --data '{}/mnist'", shared));
  EXPECT_NEAR(result.at("history").at("loss").as_list()[0].as_number(), 0.555, 0.025);
  EXPECT_NEAR(result.at("test").at("sparse_categorical_accuracy").as_number(), 0.967, 0.005);
}

TEST_F(Train, WithoutATerminalEachEpochIsOnePlainLine) {
  const Outcome outcome = run("train mlp --data d.npz --epochs 2");
  EXPECT_TRUE(outcome.out.starts_with("Test: 30 samples - loss: ")) << outcome.out;
  EXPECT_TRUE(contains(outcome.err, "Epoch 2/2")) << outcome.err;
  EXPECT_EQ(outcome.err.find_first_of("\r\x1b"), std::string::npos);
}

TEST_F(Train, ARunRepeatsExactlyUnlessAFlagChangesIt) {
  const Config plain = losses("");
  EXPECT_EQ(losses(""), plain);
  EXPECT_EQ(losses("--optimizer adam --learning-rate 0.001 --scale 1/255 --seed 0"), plain);
  for (const char* flag : {"--seed 1", "--no-shuffle", "--optimizer sgd", "--learning-rate 0.01", "--scale 0.01",
                           "--steps-per-epoch 9", "--validation-split 0.5"}) {
    EXPECT_NE(losses(flag), plain) << flag;
  }
}

TEST_F(Train, TheFormOfTheDataDoesNotMatter) {
  const auto arrays = load_npz(folder_ / "d.npz");
  const Array& x = arrays.at("x_train");
  const Array& y = arrays.at("y_train");
  save_npz(folder_ / "flat.npz", {{"x", x.reshape({-1, 784})}, {"y", y.reshape({-1, 1})}});
  save_npz(folder_ / "floats.npz", {{"x", x.reshape({-1, 28, 28, 1}) / 255}, {"y", to_categorical(y)}});
  const double plain = losses("").as_list()[1].as_number();
  const auto expect_same = [&](const std::string& flags, const std::string& data) {
    EXPECT_NEAR(losses(flags, data).as_list()[1].as_number(), plain, kOutputTolerance * plain) << flags << data;
  };
  expect_same("", "flat.npz");
  expect_same("--scale 0.5", "floats.npz");
  expect_same("--loss categorical_crossentropy", "d.npz");
}

TEST_F(Train, WithNoTestPartNothingIsValidated) {
  save_npz(folder_ / "table.npz", {{"x", random_array({40, 57}, 1)}, {"y", random_array({40, 3}, 2)}});
  const Config result = json("train nonneg --data table.npz --metrics mae,mse");
  EXPECT_TRUE(result.at("test").is_null());
  EXPECT_EQ(keys_of(result.at("history")), (std::vector<std::string>{"loss", "mae", "mse"}));
}

TEST_F(Train, BigMlpValidatesOnTheTestPart) {
  const Config result = json("train big-mlp --data d.npz --epochs 1");
  EXPECT_EQ(result.at("history").at("val_accuracy").as_list()[0], result.at("test").at("accuracy"));
}

TEST_F(Train, ThePlotHasAPanelAMetricAndALineASeries) {
  losses("--validation-split 0.2 --plot curves.svg");
  const std::string svg = read_file(folder_ / "curves.svg");
  for (const char* part : {">loss<", ">sparse_categorical_accuracy<", ">training ", ">validation "}) {
    EXPECT_TRUE(contains(svg, part)) << part;
  }
  int dots = 0;
  for (auto at = svg.find("<circle"); at != std::string::npos; at = svg.find("<circle", at + 1)) ++dots;
  EXPECT_EQ(dots, 2 * 2 * 2);
}

TEST_F(Train, ADivergedRunFailsAndKeepsTheOldOutput) {
  write_file(folder_ / "m.keras", "old");
  const Outcome outcome = run("train mlp --data d.npz --optimizer sgd --learning-rate 1e30 --output m.keras --json");
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_TRUE(contains(outcome.err, "NaN")) << outcome.err;
  EXPECT_EQ(outcome.out, "");
  EXPECT_EQ(read_file(folder_ / "m.keras"), "old");
}

}  // namespace
}  // namespace kerata::test
