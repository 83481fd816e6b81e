#include <cstdlib>

#include "cli/program.h"
#include "core/file.h"
#include "core/format.h"
#include "kerata/kerata.h"

namespace kerata::test {
namespace {

class ModelFiles : public ProgramTest {
 protected:
  ModelFiles() { write_digits("d.npz", 100, 30); }

  void write_architecture(const Model& model) const { write_file(folder_ / "m.json", model.to_json()); }
};

TEST_F(ModelFiles, ASavedModelScoresAsItDidAfterTraining) {
  const Config trained = json("train mlp --data d.npz --output m.keras");
  EXPECT_EQ(json("evaluate m.keras --data d.npz --batch-size 1024"), trained.at("test"));
  EXPECT_EQ(json("summary m.keras"), json("summary mlp"));
}

TEST_F(ModelFiles, TrainingGoesOnWithTheFilesOptimizer) {
  const std::string common = " --data d.npz --batch-size 32 --no-shuffle";
  json("train mlp --epochs 2 --output whole.keras" + common);
  json("train mlp --epochs 1 --output half.keras" + common);
  for (const char* flags : {"", " --learning-rate 0.001", " --metrics accuracy"}) {
    json("train half.keras --output resumed.keras" + common + flags);
    EXPECT_EQ(load_model(folder_ / "resumed.keras").get_weights(), load_model(folder_ / "whole.keras").get_weights())
        << flags;
  }
}

TEST_F(ModelFiles, AFixedRateInPlaceOfAScheduleKeepsTheOptimizersState) {
  Sequential model{Input({784}), Dense(10)};
  model.compile({.optimizer = Adam({.learning_rate = PiecewiseConstantDecay({1000}, {0.01, 0.5})}),
                 .loss = SparseCategoricalCrossentropy({.from_logits = true})});
  model.save(folder_ / "m.keras");
  const std::string common = " --data d.npz --scale 1/255 --no-shuffle";
  json("train m.keras --epochs 2 --output whole.keras" + common);
  json("train m.keras --epochs 1 --output half.keras" + common);
  json("train half.keras --learning-rate 0.01 --output resumed.keras" + common);
  EXPECT_LT(relative_error(load_model(folder_ / "resumed.keras").get_weights(),
                           load_model(folder_ / "whole.keras").get_weights()),
            1e-5);
}

TEST_F(ModelFiles, AnArchitectureNeedsOnlyALoss) {
  write_architecture(Sequential{Input({784}), Dense(10)});
  EXPECT_TRUE(refuses("train m.json --data d.npz", {"--loss"}));
  const Outcome outcome =
      run("train m.json --data d.npz --scale 1/255 --loss sparse_categorical_crossentropy --output m.keras");
  EXPECT_TRUE(contains(outcome.err, "from logits")) << outcome.err;
  EXPECT_TRUE(load_model(folder_ / "m.keras").compile_options()->loss[0].impl().from_logits());
}

TEST_F(ModelFiles, BadOnesAreRefused) {
  write_architecture(Sequential{Input({784}), Dense(1234)});
  std::string huge = read_file(folder_ / "m.json");
  for (std::size_t at = 0; (at = huge.find("1234")) != std::string::npos;) huge.replace(at, 4, "1000000000");
  write_file(folder_ / "m.json", huge);
  EXPECT_TRUE(refuses("train m.json --data d.npz --scale 1 --loss mse", {"too large"}));

  const Input left({784});
  const Input right({784});
  write_architecture(Model({left, right}, Add()({left, right})));
  EXPECT_TRUE(refuses("predict m.json --data d.npz --output p.npy", {"no array", "the model takes"}));

  json("train mlp --data d.npz --epochs 1 --output m.keras");
  std::filesystem::resize_file(folder_ / "m.keras", 100'000);
  EXPECT_TRUE(refuses("evaluate m.keras --data d.npz", {"m.keras", "cut off"}));
}

TEST_F(ModelFiles, PublishedOnesScoreAsInKeras) {
  const char* shared = std::getenv("KERATA_TEST_DATA");
  if (shared == nullptr) GTEST_SKIP() << "KERATA_TEST_DATA is not set";
  const auto accuracy = [&](const std::string& file, const std::string& flags = "--scale 1/255") {
    return json(fmt::format("evaluate '{0}/models/{1}' --data '{0}/mnist' {2}", shared, file, flags))
        .at("accuracy")
        .as_number();
  };
  EXPECT_NEAR(accuracy("conv-keras-3.1.keras"), 0.9918, 0.5e-4);
  EXPECT_NEAR(accuracy("dense-keras-3.10.keras"), 0.9758, 0.5e-4);
  // This one was trained on raw pixels, and has no layer that shows it.
  EXPECT_NEAR(accuracy("conv-keras-2.10.h5", "--scale 1"), 0.9730, 0.5e-4);
}

}  // namespace
}  // namespace kerata::test
