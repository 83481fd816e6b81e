#include "cli/program.h"
#include "core/file.h"
#include "kerata/kerata.h"

namespace kerata::test {
namespace {

// The model gives 0 and never learns, so its loss is the weighted mean of the targets.
class Outputs : public ProgramTest {
 protected:
  Outputs() {
    Sequential model{Input({1}), Dense(1, {.kernel_initializer = "zeros"})};
    model.compile({.optimizer = SGD({.learning_rate = 0}), .loss = "mae"});
    model.save(folder_ / "m.keras");
    std::filesystem::create_directory(folder_ / "d");
    save_npy(folder_ / "d/x.npy", x_);
    save_npy(folder_ / "d/y.npy", x_);
  }

  const Array x_{{2, 1}, {1, 3}};
};

TEST_F(Outputs, NoneReplacesAnInputByAnyPathOrLink) {
  const std::string model = read_file(folder_ / "m.keras");
  std::filesystem::create_hard_link(folder_ / "m.keras", folder_ / "hard.keras");
  std::filesystem::create_symlink("m.keras", folder_ / "soft.svg");
  std::filesystem::create_symlink("m.keras", folder_ / "soft.mlir");
  std::filesystem::create_symlink("d/y.npy", folder_ / "soft.csv");
  std::filesystem::create_directory_symlink("..", folder_ / "d/up");
  for (const std::string command :
       {"train m.keras --data d --output d/../m.keras", "train m.keras --data d --output hard.keras",
        "train m.keras --data d --plot soft.svg", "bench m.keras --data d --plot soft.svg",
        "compile m.keras --target tpu:v5e:1x1 --emit soft.mlir", "predict m.keras --data d --output d/x.npy",
        "predict m.keras --data d --output soft.csv", "predict m.keras --data d/x.npy --output d/up/d/x.npy",
        "predict m.keras --data 'd/*.npy' --output soft.csv"}) {
    EXPECT_TRUE(refuses(command, {"would replace the input"})) << command;
  }
  std::filesystem::create_symlink("new.keras", folder_ / "new.svg");
  EXPECT_TRUE(refuses("train m.keras --data d --output new.keras --plot new.svg", {"would replace the output"}));
  EXPECT_EQ(read_file(folder_ / "m.keras"), model);
}

TEST_F(Outputs, AnEarlierResultBesideTheDataMayBeReplaced) {
  for (int run = 0; run < 2; ++run) json("predict m.keras --data d --output d/answers.csv");
  EXPECT_EQ(read_file(folder_ / "d/answers.csv"), "output_0\n0\n0\n");
}

TEST_F(Outputs, NoneSpoilsAFolderOfData) {
  EXPECT_TRUE(refuses("predict m.keras --data d --output d/answers.npy", {"would become a part of the data"}));
  for (const char* name : {"im/elm", "im/yew"}) {
    std::filesystem::create_directories(folder_ / name);
    std::filesystem::copy_file(KERATA_DATA_FIXTURES "/images/mode_rgb.png", folder_ / name / "a.png");
  }
  for (int run = 0; run < 2; ++run) {
    json(
        "train dense:2 --data im --image-size 2 --epochs 1 --plot im/a.svg --checkpoint-dir im/run --output "
        "im/m.keras");
    EXPECT_EQ(json("predict im/m.keras --data im --output im/test_answers.npy").at("samples").as_integer(), 2);
  }
  EXPECT_TRUE(refuses("predict im/m.keras --data im --output im/x.npy", {"would become a part of the data"}));
}

TEST_F(Outputs, WithNoneNamedTheModelGetsANewFile) {
  write_file(folder_ / "m-trained.keras", "someone's");
  const Outcome outcome = run("train m.keras --data d");
  EXPECT_TRUE(contains(outcome.err, "Saved the model in m-trained-2.keras")) << outcome.err;
  EXPECT_EQ(load_model(folder_ / "m-trained-2.keras").optimizer().iterations().to_array().item(), 1);
  EXPECT_EQ(read_file(folder_ / "m-trained.keras"), "someone's");
  EXPECT_EQ(json("train dense:2 --data d --epochs 1").at("output"), "dense-trained.keras");
  EXPECT_TRUE(json("train m.keras --data d --checkpoint-dir run").at("output").is_null());
}

TEST_F(Outputs, AModelThatCannotGoToItsFileIsKeptElsewhere) {
  const TemporaryFolder spare;
  environment_.set("TMPDIR", spare.path());
  std::filesystem::create_symlink("/dev/full", folder_ / "full.keras");
  const Outcome outcome = run("train m.keras --data d --output full.keras");
  EXPECT_EQ(outcome.exit_code, 1);
  const std::filesystem::path kept = std::filesystem::directory_iterator(spare.path())->path() / "m-trained.keras";
  EXPECT_TRUE(contains(outcome.err, kept.string())) << outcome.err;
  EXPECT_EQ(load_model(kept).count_params(), 2);
}

TEST_F(Outputs, AResultThatCannotBePrintedFailsOnceTheModelIsSaved) {
  EXPECT_EQ(run("train m.keras --data d --output out.keras --json >&- 2>&-").exit_code, 1);
  EXPECT_EQ(load_model(folder_ / "out.keras").count_params(), 2);
}

TEST_F(Outputs, EveryPartAndEveryWeightOfTheDataCounts) {
  const auto weights = [](float first) { return Array({2}, {first, 1}); };
  std::map<std::string, Array> arrays{{"x_train", x_}, {"y_train", x_}, {"sample_weight", weights(3)},
                                      {"x_val", x_},   {"y_val", x_},   {"sample_weight_val", weights(5)}};
  save_npz(folder_ / "two.npz", arrays);
  EXPECT_EQ(json("evaluate m.keras --data two.npz").at("loss").as_number(), 4);
  arrays.insert({{"x_test", x_}, {"y_test", x_}, {"sample_weight_test", weights(7)}});
  save_npz(folder_ / "three.npz", arrays);
  const Config trained = json("train m.keras --data three.npz --patience 1");
  EXPECT_EQ(trained.at("history").at("loss").as_list()[0].as_number(), 3);
  EXPECT_EQ(trained.at("history").at("val_loss").as_list()[0].as_number(), 4);
  EXPECT_EQ(trained.at("test").at("loss").as_number(), 5);
  EXPECT_EQ(json("evaluate m.keras --data three.npz").at("loss").as_number(), 5);
}

}  // namespace
}  // namespace kerata::test
