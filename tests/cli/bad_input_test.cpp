#include <cmath>

#include "cli/program.h"
#include "kerata/io.h"

namespace kerata::test {
namespace {

class BadInput : public ProgramTest {
 protected:
  BadInput() { write_digits("d.npz", 20, 10); }

  // Whether training mlp on d.npz with one array replaced is refused.
  ::testing::AssertionResult refuses_array(const std::string& name, const Array& array,
                                           const std::vector<std::string>& parts) const {
    auto arrays = load_npz(folder_ / "d.npz");
    arrays[name] = array;
    save_npz(folder_ / "bad.npz", arrays);
    return refuses("train mlp --data bad.npz --output m.keras --json", parts);
  }
};

TEST_F(BadInput, Usage) {
  EXPECT_TRUE(refuses("", {"no command", "train"}));
  EXPECT_TRUE(refuses("trian mlp", {"\"trian\"", "train"}));
  EXPECT_TRUE(refuses("train mlp", {"--data", "kerata train --help"}));
  EXPECT_TRUE(refuses("predict mlp --data d.npz", {"--output"}));
  for (const std::string flag : {"--epoch 3", "--epochs 0", "--epochs 1.5", "--batch-size -1", "--batch-size many",
                                 "--threads 0", "--seed -1", "--validation-split 1", "--validation-split nan",
                                 "--learning-rate -1", "--scale 0", "--scale 1/", "--precision f16", "--output ''"}) {
    EXPECT_TRUE(refuses("train mlp --data d.npz " + flag, {flag.substr(0, flag.find(' '))})) << flag;
  }
}

TEST_F(BadInput, AnUnknownFlagGetsAGuessAndTheHelpOfItsOwnCommand) {
  EXPECT_TRUE(refuses("train mlp --data d.npz --lr=0.1", {"meant to be --learning-rate?"}));
  EXPECT_TRUE(refuses("train mlp --data d.npz --batch_size 2", {"meant to be --batch-size?"}));
  EXPECT_TRUE(refuses("train mlp --data d.npz --target y --sep ,", {"--separator", "kerata train --help"}));
  EXPECT_FALSE(contains(run("train mlp --data d.npz --wings").err, "meant"));
  EXPECT_TRUE(refuses("job list --jsn", {"meant to be --json?", "kerata job list --help"}));
  EXPECT_TRUE(refuses("job lst", {"\"lst\"", "submit", "kerata job --help"}));
}

TEST_F(BadInput, UnknownModelsAndDataListEveryKind) {
  EXPECT_TRUE(refuses("summary resnet", {"dense:64,32", "conv:32,64"}));
  EXPECT_TRUE(refuses("train mlp --data pets", {"no data set or file", "a table", "TFRecord", "images"}));
  save_text(folder_ / "rows.out", "1,2\n");
  EXPECT_TRUE(refuses("train mlp --data rows.out", {"\"rows.out\"", "--target"}));
}

TEST_F(BadInput, UnknownNames) {
  EXPECT_TRUE(refuses("summary resnet", {"\"resnet\"", "wide-conv"}));
  EXPECT_TRUE(refuses("bench mlp resnet --data absent.npz", {"\"resnet\""}));
  EXPECT_TRUE(refuses("bench mlp --device cpu,npu --data absent.npz", {"\"npu\""}));
  EXPECT_TRUE(refuses("train mlp --data cifar", {"\"cifar\"", "mnist-5k"}));
  EXPECT_TRUE(refuses("train mlp --data d.npz --optimizer adan", {"\"adan\"", "adamw", "rmsprop"}));
  EXPECT_TRUE(refuses("train mlp --data d.npz --loss crossentropy", {"\"crossentropy\"", "mean_squared_error"}));
  EXPECT_TRUE(refuses("train mlp --data d.npz --metrics accuracy,f2", {"\"f2\""}));
  EXPECT_TRUE(refuses("train mlp --data d.npz --device npu", {"\"npu\"", "/CPU:0"}));
  EXPECT_TRUE(refuses("train mlp --data d.npz --device cpu --replicas 2", {"1 replica"}));
}

TEST_F(BadInput, DataThatDoesNotFitTheModel) {
  EXPECT_TRUE(refuses_array("x_train", Array::zeros({20, 14, 56}), {"bad.npz", "(28, 28)", "(14, 56)"}));
  EXPECT_TRUE(refuses_array("x_test", Array::zeros({10, 32, 32}), {"test part", "(32, 32)"}));
  EXPECT_TRUE(refuses_array("y_train", Array::zeros({19}), {"20 rows", "y_train has 19"}));
  EXPECT_TRUE(refuses_array("y_train", Array::zeros({20, 3}), {"(20, 10)", "(20, 3)"}));
  EXPECT_TRUE(refuses_array("y_train", Array::full({20}, -1, DType::Int32), {"row 0", "label -1", "0 to 9"}));
  EXPECT_TRUE(refuses_array("y_test", Array({10}, {0, 1, 2, 10, 0, 0, 0, 0, 0, 0}), {"test part", "row 3", "0 to 9"}));
  for (const auto& [name, rows] : {std::pair("x_train", 20), std::pair("x_test", 10)}) {
    Array holed = Array::zeros({rows, 28, 28});
    holed.mutable_values()[7 * 784] = NAN;
    EXPECT_TRUE(refuses_array(name, holed, {"row 7", "NaN"}));
  }
  save_npz(folder_ / "inputs.npz", {{"x", Array::zeros({2, 784})}});
  EXPECT_TRUE(refuses("evaluate mlp --data inputs.npz", {"no labels"}));
}

TEST_F(BadInput, TestTargetsAreCheckedBeforeTraining) {
  auto arrays = load_npz(folder_ / "d.npz");
  arrays["y_test"] = Array::full({10, 10}, 2);
  save_npz(folder_ / "bad.npz", arrays);
  EXPECT_TRUE(refuses("train mlp --data bad.npz --loss categorical_crossentropy", {"test part", "row 0", "0 to 1"}));
}

TEST_F(BadInput, DamagedOrMissingData) {
  std::filesystem::resize_file(folder_ / "d.npz", 5000);
  EXPECT_TRUE(refuses("train mlp --data d.npz", {"d.npz", "cut off"}));
  std::filesystem::resize_file(folder_ / "d.npz", 0);
  EXPECT_TRUE(refuses("train mlp --data d.npz", {"d.npz", "empty"}));
  EXPECT_TRUE(refuses("train mlp --data mnist", {"http://127.0.0.1", "Fetch mnist.npz", "cache/datasets"}));
}

TEST_F(BadInput, AnOutputThatCannotBeWrittenIsRefusedFirst) {
  EXPECT_TRUE(refuses("train mlp --data absent.npz --output nowhere/m.keras", {"cannot write nowhere/m.keras"}));
  EXPECT_TRUE(refuses("train mlp --data absent.npz --output m.h5", {"--output", ".keras"}));
  EXPECT_TRUE(refuses("train mlp --data absent.npz --plot c.png", {"--plot", ".svg"}));
  EXPECT_TRUE(refuses("predict mlp --data absent.npz --output p.txt", {".npy or .csv"}));
}

TEST_F(BadInput, ABatchTooLargeForMemory) { EXPECT_TRUE(refuses("bench mlp --batch-size 2000000000", {"memory"})); }

}  // namespace
}  // namespace kerata::test
