#include "kerata/callbacks.h"

#include <cstdlib>
#include <set>

#include "core/file.h"
#include "core/format.h"
#include "kerata/layers.h"
#include "kerata/model.h"
#include "kerata/optimizers.h"
#include "support/testing.h"

namespace kerata::test {
namespace {

using FileNames = std::set<std::string>;

// A model of one weight, which grows by 1 in each step. The loss is 100 less that weight, and the validation loss is
// its distance from 2.25.
class FileCallbacks : public ::testing::Test {
 protected:
  FileCallbacks() { model.compile({.optimizer = SGD({.learning_rate = 1}), .loss = "mae"}); }

  History fit(const std::vector<CallbackRef>& callbacks, std::int64_t epochs, std::int64_t steps = 1) {
    return model.fit(Array::full({steps, 1}, 1), Array::full({steps}, 100),
                     {.batch_size = 1,
                      .epochs = epochs,
                      .verbose = 0,
                      .callbacks = callbacks,
                      .validation_data = {Array({1, 1}, {1}), Array({1}, {2.25})}});
  }

  FileNames files(const std::string& subfolder = "") const {
    FileNames names;
    for (const auto& entry : std::filesystem::directory_iterator(folder / subfolder)) {
      names.insert(entry.path().filename());
    }
    return names;
  }
  double saved_weight(const std::string& name) const { return load_model(folder / name).get_weights()[0].item(); }

  TemporaryFolder folder;
  Sequential model{Input({1}), Dense(1, {.use_bias = false, .kernel_initializer = "zeros"})};
};

TEST_F(FileCallbacks, ModelCheckpointNamesEachEpochsFile) {
  fit({ModelCheckpoint(folder / "new/{epoch:02d}-{val_loss:.2f}.keras")}, 2);
  EXPECT_EQ(files("new"), (FileNames{"01-1.25.keras", "02-0.25.keras"}));
  EXPECT_EQ(saved_weight("new/01-1.25.keras"), 1);
}

TEST_F(FileCallbacks, ModelCheckpointKeepsTheBest) {
  ModelCheckpoint best(folder / "best.weights.h5", {.save_best_only = true, .save_weights_only = true});
  fit({best, ModelCheckpoint(folder / "{epoch}.keras", {.save_best_only = true, .initial_value_threshold = 1})}, 4);
  EXPECT_EQ(files(), (FileNames{"best.weights.h5", "2.keras"}));
  EXPECT_EQ(best.best(), 0.25);
  model.load_weights(folder / "best.weights.h5");
  EXPECT_EQ(model.get_weights()[0].item(), 2);
}

TEST_F(FileCallbacks, ModelCheckpointIsWrittenAtItsStepThoughManyRunInOneCall) {
  fit({ModelCheckpoint(folder / "{epoch}-{batch}.keras", {.save_freq = 16})}, 2, 20);
  EXPECT_EQ(files(), (FileNames{"1-16.keras", "2-12.keras"}));
  EXPECT_EQ(saved_weight("1-16.keras"), 16);
  EXPECT_EQ(saved_weight("2-12.keras"), 32);
}

TEST_F(FileCallbacks, ModelCheckpointIsNeverReplacedByWeightsThatAreNotFinite) {
  const CapturedLog log;
  // The weight goes to 50, and then to infinity.
  LearningRateScheduler rates([](std::int64_t epoch) { return epoch == 0 ? 0.25 : 3e38; });
  model.compile({.optimizer = "sgd", .loss = "mse"});
  fit({rates, ModelCheckpoint(folder / "last.keras"), TerminateOnNaN()}, 4);
  EXPECT_EQ(saved_weight("last.keras"), 50);
  EXPECT_TRUE(log.has("not saving")) << log.text();
  EXPECT_TRUE(log.has("step 1 of epoch 3")) << log.text();
}

TEST_F(FileCallbacks, CSVLoggerWritesALineAnEpoch) {
  write_file(folder / "log.csv", "an earlier run\n");
  fit({CSVLogger(folder / "log.csv", {.separator = ';'})}, 2);
  EXPECT_EQ(read_file(folder / "log.csv"), "epoch;loss;val_loss\r\n0;100;1.25\r\n1;99;0.25\r\n");
}

TEST_F(FileCallbacks, CSVLoggerAppendsInTheColumnsOfTheFile) {
  write_file(folder / "log.csv", "epoch,val_loss,\"a,b\",loss\r\n");
  fit({CSVLogger(folder / "log.csv", {.append = true})}, 1);
  EXPECT_EQ(read_file(folder / "log.csv"), "epoch,val_loss,\"a,b\",loss\r\n0,1.25,NA,100\r\n");
}

TEST_F(FileCallbacks, CSVLoggerAddsAColumnThatTheFileLacks) {
  write_file(folder / "log.csv", "epoch,loss\n7,0.5");
  fit({CSVLogger(folder / "log.csv", {.append = true})}, 2);
  EXPECT_EQ(read_file(folder / "log.csv"), "epoch,loss,val_loss\r\n7,0.5,NA\r\n0,100,1.25\r\n1,99,0.25\r\n");
}

TEST_F(FileCallbacks, CSVLoggerKeepsANameFromBecomingAFormula) {
  const Metric metric("=SUM(1,\"2\")", [](const Tensor& y, const Tensor& /*p*/) { return -y; });
  model.compile({.optimizer = SGD({.learning_rate = 0}), .loss = "mae", .metrics = {metric}});
  for (int run = 0; run < 2; ++run) fit({CSVLogger(folder / "log.csv", {.append = true})}, 1);
  EXPECT_EQ(read_file(folder / "log.csv"),
            "epoch,\"'=SUM(1,\"\"2\"\")\",loss,\"val_=SUM(1,\"\"2\"\")\",val_loss\r\n"
            "0,-100,100,-2.25,2.25\r\n0,-100,100,-2.25,2.25\r\n");
}

TEST_F(FileCallbacks, TensorBoardReadsTheScalars) {
  const char* python = std::getenv("KERATA_TEST_PYTHON");
  if (python == nullptr) GTEST_SKIP() << "KERATA_TEST_PYTHON is not set";
  model.optimizer().set_learning_rate(0.5);
  fit({TensorBoard(folder / "logs", {.update_freq = 150})}, 2, 80);
  write_file(folder / "read.py", R"(
import json, sys
from tensorboard.backend.event_processing.event_multiplexer import EventMultiplexer
runs = EventMultiplexer().AddRunsFromDirectory(sys.argv[1]).Reload()
print(json.dumps({f"{run}/{tag}": [[event.step, event.value] for event in runs.Scalars(run, tag)]
                  for run, tags in runs.Runs().items() for tag in tags["scalars"]}))
)");
  const std::string command =
      fmt::format("'{0}' '{1}/read.py' '{1}/logs' > '{1}/read.json'", python, folder.path().string());
  ASSERT_EQ(std::system(command.c_str()), 0);  // NOLINT(bugprone-command-processor)
  EXPECT_EQ(Config::parse(read_file(folder / "read.json")), Config::parse(R"({
    "train/epoch_loss": [[0, 80.25], [1, 40.25]], "train/epoch_learning_rate": [[0, 0.5], [1, 0.5]],
    "train/batch_loss": [[150, 42.75]], "validation/epoch_loss": [[0, 37.75], [1, 77.75]]})"))
      << read_file(folder / "read.json");
}

TEST_F(FileCallbacks, RefuseWhatMakesNoSense) {
  EXPECT_TRUE(rejects([] { ModelCheckpoint("model.h5"); }, {".keras", "model.h5"}));
  EXPECT_TRUE(rejects([] { ModelCheckpoint("m.keras", {.save_weights_only = true}); }, {".weights.h5"}));
  EXPECT_TRUE(rejects([] { ModelCheckpoint("m.keras", {.save_freq = 0}); }, {"save_freq"}));
  write_file(folder / "file", "x,y\n");
  EXPECT_TRUE(rejects([&] { fit({CSVLogger(folder / "file", {.append = true})}, 1); }, {"file", "epoch"}));
  EXPECT_TRUE(rejects([&] { fit({CSVLogger(folder.path())}, 1); }, {"folder"}));
  EXPECT_TRUE(rejects([&] { fit({TensorBoard(folder / "file")}, 1); }, {"cannot make the folder", "file"}));
  EXPECT_EQ(model.get_weights()[0].item(), 0) << "those were known before the first step";
  EXPECT_TRUE(rejects([&] { fit({ModelCheckpoint(folder / "{acc}.keras")}, 1); }, {"{acc}", "val_loss"}));
}

}  // namespace
}  // namespace kerata::test
