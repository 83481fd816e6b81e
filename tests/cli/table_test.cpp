#include <fmt/format.h>

#include <cstdlib>
#include <regex>

#include "cli/program.h"
#include "core/file.h"
#include "kerata/io.h"
#include "kerata/layers/dense.h"
#include "kerata/table_model.h"

namespace kerata::test {
namespace {

class Tables : public ProgramTest {
 protected:
  void write(const std::string& name, const std::string& text) const { write_file(folder_ / name, text); }
  std::string text_of(const std::string& name) const { return read_file(folder_ / name); }

  static double last(const Config& result, const std::string& name) {
    return result.at("history").at(name).as_list().back().as_number();
  }

  // Sorted by kind. A cat is light, and of the heavy ones, the dog is in town.
  static std::string pets() {
    const Array noise = random_array({120}, 1, 0, 3);
    std::string text = "name,weight,home,kind\n";
    for (int i = 0; i < 120; ++i) {
      const std::string weight = i == 50 ? "" : fmt::format("{:.2f}", noise.at(i) + (i < 40 ? 2 : 30));
      text += fmt::format("pet{},{},{},{}\n", i, weight, i < 80 && i != 3 ? "Zürich" : "farm",
                          i < 40 ? "cat" : (i < 80 ? "dog" : "goat"));
    }
    return text;
  }

  static std::string replaced(const std::string& text, const std::string& pattern, const std::string& with) {
    return std::regex_replace(text, std::regex(pattern), with);
  }
};

TEST_F(Tables, WineQualityIsPredictedWithinTheTarget) {
  const char* data = std::getenv("KERATA_TEST_DATA");
  const std::filesystem::path wine = std::filesystem::path(data != nullptr ? data : "") / "tables/winequality-red.csv";
  if (!std::filesystem::exists(wine)) GTEST_SKIP() << "KERATA_TEST_DATA has no tables/winequality-red.csv";
  const Config result = json("train dense:64,32 --target quality --validation-split 0.25 --data " + wine.string());
  EXPECT_LT(last(result, "val_mae"), 0.58);
}

TEST_F(Tables, ClassesAreLearnedFromSortedRowsAndPredictedByName) {
  write("pets.csv", pets());
  const Config result = json("train dense:16 --data pets.csv --target kind --validation-split 0.25 --output a.keras");
  EXPECT_EQ(last(result, "val_accuracy"), 1);
  EXPECT_EQ(json("evaluate a.keras --data pets.csv").at("samples").as_integer(), 120);

  json("train a.keras --data pets.csv --output b.keras");
  EXPECT_EQ(table_encoding(load_model(folder_ / "b.keras")).value(), table_encoding(load_model(folder_ / "a.keras")));
  write("new.csv", "Home;Weight\nfarm;31,5\nZürich;3\nZürich;32\n");
  json("predict b.keras --data new.csv --output out.csv");
  EXPECT_EQ(replaced(text_of("out.csv"), ",[0-9].*", ""),
            "kind,probability_cat,probability_dog,probability_goat\ngoat\ncat\ndog\n");
}

TEST_F(Tables, ATableSavedAnotherWayTrainsTheSameModel) {
  const std::string clean = pets();
  const std::string body = clean.substr(clean.find('\n') + 1);
  const std::string german = replaced(replaced(clean, ",", ";"), "\\.", ",");
  const auto predictions = [&](const std::string& text) {
    write("t.csv", text);
    json("train dense:8 --data t.csv --target 3 --epochs 2 --output m.keras");
    json("predict m.keras --data t.csv --output p.npy");
    return load_npy(folder_ / "p.npy");
  };
  const Array expected = predictions(clean);
  EXPECT_EQ(expected.shape(), (Shape{120, 3}));
  EXPECT_EQ(predictions(replaced("Pets;;;\n\n" + german, "\n", "\r\n")), expected);
  EXPECT_EQ(predictions(replaced(replaced(body, ",,", ",NA,"), ",", "   ")), expected);
}

TEST_F(Tables, ANumberIsLearnedOnAnyScale) {
  const Array x = random_array({64}, 2);
  for (const double scale : {1e-6, 1e5, 1e12}) {
    std::string text = "x,y\n";
    for (const float value : x.values()) text += fmt::format("{},{}\n", value * 1e4 + 1e6, (value + 10) * scale);
    write("t.csv", text);
    EXPECT_LT(last(json("train dense:16 --data t.csv --target y"), "mae"), 0.03 * scale) << scale;
  }
}

TEST_F(Tables, NonnegTrainsFromSixtyColumnsAndStaysNonNegative) {
  const Array cells = random_array({200, 60}, 3, 0, 1);
  std::string text;
  for (std::int64_t i = 0; i < cells.size(); ++i) text += fmt::format("{}{}", cells.at(i), i % 60 == 59 ? '\n' : ',');
  write("t.csv", text);
  const Config result = json("train nonneg --data t.csv --target 57,58,59 --output m.keras");
  EXPECT_LT(last(result, "loss"), result.at("history").at("loss").as_list()[0].as_number());
  const std::vector<Layer> layers = load_model(folder_ / "m.keras").layers();
  ASSERT_EQ(layers.size(), 5U);
  for (std::size_t i = 0; i < 4; ++i) {
    const float least = std::ranges::min(layers[i].get_weights()[0].to_vector());
    EXPECT_EQ(least < 0, i == 0) << i;
  }
  EXPECT_TRUE(refuses("train nonneg --data t.csv --target 58,59", {"57", "58", "--ignore"}));
  EXPECT_TRUE(refuses("train nonneg --data t.csv --target 59 --ignore 0,1", {"predicts 3", "names 1"}));
}

TEST_F(Tables, AModelFromAFileGetsTheNumbersAsTheyAre) {
  Sequential model{Input({2}), Dense(1, {.kernel_initializer = "ones"})};
  model.compile({.loss = "mae"});
  model.save(folder_ / "sum.keras");
  write("t.csv", "a,note,b,y\n100,x,200,301\n5,x,0.5,6.5\n");
  json("predict sum.keras --data t.csv --ignore note --target y --output p.csv");
  EXPECT_EQ(text_of("p.csv"), "output_0\n300\n5.5\n");
  EXPECT_EQ(json("evaluate sum.keras --data t.csv --ignore note --target y").at("loss").as_number(), 1);
  EXPECT_TRUE(refuses("predict sum.keras --data t.csv --ignore b,y --output q.csv", {"\"note\" holds text"}));
}

TEST_F(Tables, PredictGivesALineForARowOfEmptyCells) {
  Sequential model{Input({1}), Dense(1, {.kernel_initializer = "ones"})};
  model.save(folder_ / "same.keras");
  write("t.csv", "v\n1\n\"\"\n5\n\n3\n\"\"\n\n");
  json("predict same.keras --data t.csv --output p.csv");
  EXPECT_EQ(text_of("p.csv"), "output_0\n1\n3\n5\n3\n3\n3\n");
  write("t.csv", "v,w\n1,\n,\n\n5,\n,\n");
  json("predict same.keras --data t.csv --output q.csv");
  EXPECT_EQ(text_of("q.csv"), "output_0\n1\n3\n5\n");
}

TEST_F(Tables, BadUseIsRefusedWithItsFix) {
  write("pets.csv", pets());
  write("short.csv", "a,b,c\n1,2,3\n4,5\n6,7,8\n");
  EXPECT_TRUE(refuses("train dense:8 --data pets.csv", {"--target \"kind\""}));
  EXPECT_TRUE(refuses("train dense:8 --data pets.csv --target sort", {"no column \"sort\"", "\"kind\""}));
  EXPECT_TRUE(refuses("train dense:8,x --data pets.csv --target kind", {"dense:64,32", "\"x\""}));
  EXPECT_TRUE(refuses("train dense:8 --data pets.csv --target kind --task ranking", {"multiclass", "ranking"}));
  EXPECT_TRUE(refuses("train dense:8 --data short.csv --target c --output m.keras", {"short.csv", "line 3 has 2"}));
  EXPECT_TRUE(refuses("train conv:8 --data pets.csv --target kind", {"is a table", "dense:"}));
  EXPECT_TRUE(refuses("train mlp --data mnist-5k --target 1", {"--target is for a table"}));
  EXPECT_TRUE(refuses("predict dense:8 --data pets.csv --output p.csv", {"train it"}));
}

TEST_F(Tables, KerasLoadsTheFileAndPredictsTheSame) {
  const char* python = std::getenv("KERATA_TEST_PYTHON");
  if (python == nullptr) GTEST_SKIP() << "KERATA_TEST_PYTHON is not set";
  write("pets.csv", pets());
  json("train dense:8 --data pets.csv --target weight --epochs 2 --output m.keras");
  json("predict m.keras --data pets.csv --output ours.npy");
  const CapturedLog quiet;
  save_npy(folder_ / "x.npy", table_encoding(load_model(folder_ / "m.keras"))->encode_inputs(Table::parse(pets())));
  write("predict.py",
        "import keras, numpy\nnumpy.save('theirs.npy', keras.saving.load_model('m.keras')(numpy.load('x.npy')))\n");
  const std::string command =
      fmt::format("cd '{}' && KERAS_BACKEND=jax JAX_PLATFORMS=cpu '{}' predict.py", folder_.path().string(), python);
  ASSERT_EQ(std::system(command.c_str()), 0);  // NOLINT(bugprone-command-processor)
  EXPECT_LT(relative_error(load_npy(folder_ / "ours.npy"), load_npy(folder_ / "theirs.npy")), kOutputTolerance);
}

}  // namespace
}  // namespace kerata::test
