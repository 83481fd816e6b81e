// Files that Keras wrote: the published models, and those of tests/keras/write_old_files.py.

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "data/zip.h"
#include "kerata/io.h"
#include "kerata/model.h"
#include "support/testing.h"

namespace kerata {
namespace {

TEST(PublishedModels, ScoreWhatKerasScores) {
  const char* data = std::getenv("KERATA_TEST_DATA");
  if (data == nullptr) GTEST_SKIP() << "KERATA_TEST_DATA is not set";
  const std::filesystem::path folder = data;
  const Array images = load_idx(folder / "mnist/t10k-images-idx3-ubyte.gz");
  const Array labels = load_idx(folder / "mnist/t10k-labels-idx1-ubyte.gz");
  const auto accuracy = [&](const char* name, const Array& x, const Array& y) {
    return load_model(folder / "models" / name).evaluate(x, y, {.batch_size = 500, .verbose = 0})["accuracy"];
  };
  EXPECT_NEAR(accuracy("conv-keras-3.1.keras", images / 255, to_categorical(labels)), 0.9918, 5e-5);
  EXPECT_NEAR(accuracy("dense-keras-3.10.keras", images / 255, labels), 0.9758, 5e-5);
  EXPECT_NEAR(accuracy("conv-keras-2.10.h5", images, labels), 0.9730, 5e-5);
}

class OldKeras : public ::testing::TestWithParam<std::string> {
 protected:
  struct Recorded {
    Arrays x, y, predictions, trained;
    double loss = 0;
  };

  void SetUp() override {
    const data::ZipReader archive(std::filesystem::path(KERATA_OLD_FILES) / ("keras-" + GetParam() + ".zip"));
    names_ = archive.names();
    for (const std::string& name : names_) std::ofstream(folder_ / name, std::ios::binary) << archive.read(name);
  }

  // The files of whole models whose stem is among these.
  std::vector<std::filesystem::path> models(const std::vector<std::string>& stems) const {
    std::vector<std::filesystem::path> paths;
    for (const std::string& stem : stems) {
      for (const char* suffix : {".h5", ".keras"}) {
        if (std::ranges::count(names_, stem + suffix) != 0) paths.push_back(folder_ / (stem + suffix));
      }
    }
    EXPECT_GE(paths.size(), 3U);
    return paths;
  }
  std::vector<std::filesystem::path> networks() const {
    return models({"images", "graph", "sequences", "masks", "arguments", "preprocessing"});
  }

  static Recorded recorded(std::filesystem::path model) {
    const auto arrays = load_npz(model.replace_extension(".npz"));
    const auto numbered = [&](const std::string& stem) {
      Arrays found;
      for (int i = 0; arrays.contains(stem + std::to_string(i)); ++i)
        found.push_back(arrays.at(stem + std::to_string(i)));
      return found;
    };
    return {numbered("x"), numbered("y"), numbered("prediction"), numbered("trained"), arrays.at("loss").item()};
  }

  test::TemporaryFolder folder_;
  std::vector<std::string> names_;
  test::CapturedLog log_;
};

TEST_P(OldKeras, ModelsPredictAndEvaluateAsTheyDid) {
  for (const auto& path : networks()) {
    SCOPED_TRACE(path.filename());
    const Recorded keras = recorded(path);
    EXPECT_NO_THROW({
      Model model = load_model(path);
      EXPECT_LT(test::relative_error(model.predict_all(keras.x), keras.predictions), test::kOutputTolerance);
      EXPECT_NEAR(model.evaluate(keras.x, keras.y, {.verbose = 0})["loss"] / keras.loss, 1, test::kOutputTolerance);
      EXPECT_NO_THROW(model.save(folder_ / "again.keras"));
      EXPECT_EQ(load_model(folder_ / "again.keras").predict_all(keras.x), model.predict_all(keras.x));
    });
  }
  EXPECT_EQ(log_.text(), "");
}

TEST_P(OldKeras, JsonAndWeightsMakeTheSameModel) {
  for (auto path : networks()) {
    SCOPED_TRACE(path.filename());
    const Recorded keras = recorded(path);
    EXPECT_NO_THROW({
      Model model = load_model(path.replace_extension(".json"));
      model.load_weights(path.replace_extension(".weights.h5"));
      EXPECT_LT(test::relative_error(model.predict_all(keras.x), keras.predictions), test::kOutputTolerance);
    });
  }
}

TEST_P(OldKeras, OptimizersTakeTheStepThatKerasTookNext) {
  std::vector<std::string> optimizers{"adam", "sgd", "plain_sgd", "rmsprop", "centered", "adagrad", "adadelta"};
  // Keras 2's Nadam has other formulas, and before 2.3 `decay` may see the step's count before or after its update.
  if (GetParam().starts_with("3.")) optimizers.emplace_back("nadam");
  if (GetParam() != "2.1.6" && GetParam() != "2.2.4") optimizers.emplace_back("decay");
  for (const auto& path : models(optimizers)) {
    if (path.filename() == "decay.keras") continue;  // An archive keeps no state of an optimizer so old.
    SCOPED_TRACE(path.filename());
    const Recorded keras = recorded(path);
    EXPECT_NO_THROW({
      Model model = load_model(path);
      const Arrays before = model.get_weights();
      model.fit(keras.x, keras.y, {.verbose = 0, .shuffle = false});
      EXPECT_LT(test::relative_error(test::change(before, model.get_weights()), test::change(before, keras.trained)),
                test::kChangeTolerance);
    });
  }
  EXPECT_EQ(log_.text(), "");
}

TEST_P(OldKeras, OnlyTheUsersTrainingArgumentsCountAndMetricsKeepTheirNames) {
  for (const auto& path : networks()) {
    SCOPED_TRACE(path.filename());
    Model model = load_model(path);
    for (const Model& each : {model, model_from_json(model.to_json())}) {
      for (const Connection* use : each.connections()) {
        const std::string& name = use->layer.name();
        EXPECT_EQ(use->arguments.training,
                  name == "always" || name == "never" ? std::optional(name == "always") : std::nullopt)
            << name;
      }
    }
    if (path.stem() != "graph") continue;
    const Recorded keras = recorded(path);
    EXPECT_TRUE(std::ranges::is_permutation(model.evaluate(keras.x, keras.y, {.verbose = 0}).names(),
                                            std::vector<std::string>{"loss", "size_loss", "kind_loss", "size_mae"}));
  }
}

TEST(OldKerasNadam, GetsTheProductOfMomentumsThatItsFileLacks) {
  const test::TemporaryFolder folder;
  const data::ZipReader archive(std::filesystem::path(KERATA_OLD_FILES) / "keras-2.15.0.zip");
  std::ofstream(folder / "nadam.keras", std::ios::binary) << archive.read("nadam.keras");
  const double product = load_model(folder / "nadam.keras").optimizer().variables().back().to_array().item();
  EXPECT_NEAR(product, 0.9 * (1 - 0.5 * 0.96) * 0.9 * (1 - 0.5 * 0.96 * 0.96), 1e-6);  // After two steps.
}

TEST(OldKerasOps, GiveTensorFlowsResultsOrAreRefusedByName) {
  const test::TemporaryFolder folder;
  const data::ZipReader archive(std::filesystem::path(KERATA_OLD_FILES) / "tensorflow-ops.zip");
  for (const std::string& name : archive.names()) std::ofstream(folder / name, std::ios::binary) << archive.read(name);
  const auto recorded = load_npz(folder / "ops.npz");
  load_model(folder / "ops.h5").save(folder / "again.keras");
  for (const char* name : {"ops.h5", "again.keras"}) {
    const Arrays outputs = load_model(folder / name).predict_all({recorded.at("x0"), recorded.at("x1")});
    ASSERT_EQ(outputs.size() + 3, recorded.size());
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const Array& expected = recorded.at("prediction" + std::to_string(i));
      ASSERT_EQ(outputs[i].shape(), expected.shape()) << i;
      const Array one = Array::scalar(1);  // Some are all zeros.
      EXPECT_LT(test::relative_error({outputs[i].astype(DType::Float32), one}, {expected, one}), test::kOutputTolerance)
          << i;
    }
  }
  try {
    load_model(folder / "unknown.json");
    FAIL() << "it was loaded";
  } catch (const InputError& error) {
    for (const char* part : {"math.digamma", "exclusive=true", "transpose_a=true"}) {
      EXPECT_NE(std::string(error.what()).find(part), std::string::npos) << error.what();
    }
  }
}

TEST(OldKerasMasks, KeepTheirTreatment) {
  const test::TemporaryFolder folder;
  const data::ZipReader archive(std::filesystem::path(KERATA_OLD_FILES) / "tensorflow-ops.zip");
  for (const std::string& name : archive.names()) std::ofstream(folder / name, std::ios::binary) << archive.read(name);
  const auto recorded = load_npz(folder / "masked.npz");
  load_model(folder / "masked.h5").save(folder / "again.keras");
  for (const char* name : {"masked.h5", "again.keras"}) {
    Model model = load_model(folder / name);
    EXPECT_LT(test::relative_error(model.predict_all(recorded.at("x")), {recorded.at("a"), recorded.at("b")}),
              test::kOutputTolerance);
    EXPECT_EQ(model.optimizer().class_name(), "Ftrl");
  }
}

INSTANTIATE_TEST_SUITE_P(Versions, OldKeras,
                         ::testing::Values("2.1.6", "2.2.4", "2.2.4-tf", "2.4.0", "2.13.1", "2.15.0", "3.0.5", "3.8.0",
                                           "3.15.1"));

}  // namespace
}  // namespace kerata
