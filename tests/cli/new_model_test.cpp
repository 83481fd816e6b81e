#include <cmath>
#include <random>

#include "cli/program.h"
#include "kerata/io.h"

namespace kerata::test {
namespace {

class NewModel : public ProgramTest {
 protected:
  static constexpr std::int64_t kRows = 160;

  // Two features of very different sizes, and a constant one. `label` gets the two as numbers in -1..1.
  template <class Label>
  void write_rows(const std::string& name, const Label& label) const {
    std::mt19937 random(1);
    std::uniform_real_distribution<float> uniform(-1, 1);
    std::vector<float> x, y;
    for (std::int64_t row = 0; row < kRows; ++row) {
      const float a = uniform(random), b = uniform(random);
      x.insert(x.end(), {5000 + 1000 * a, b / 1000, 7});
      for (const float value : label(a, b)) y.push_back(value);
    }
    save_npz(folder_ / name, {{"x", Array({kRows, 3}, x)}, {"y", Array({kRows, std::ssize(y) / kRows}, y)}});
  }

  static double final_value(const Config& result, const std::string& name) {
    return result.at("history").at(name).as_list().back().as_number();
  }
};

TEST_F(NewModel, LearnsDigitsAndScalesThemItself) {
  write_digits("d.npz", 320, 100);
  for (const std::string model : {"dense:32", "conv:4"}) {
    const Config trained = json("train " + model + " --data d.npz --epochs 6 --output m.keras");
    const double accuracy = trained.at("test").at("accuracy").as_number();
    EXPECT_GT(accuracy, 0.6) << model;
    EXPECT_EQ(json("evaluate m.keras --data d.npz --scale 1").at("accuracy").as_number(), accuracy) << model;
  }
}

TEST_F(NewModel, TakesItsOutputFromTheLabels) {
  const auto flag = [](bool value) { return value ? 1.0F : 0.0F; };
  const auto train = [&] { return json("train dense:16 --data d.npz --epochs 100"); };
  write_rows("d.npz", [&](float a, float b) { return std::array{flag(a > b)}; });
  EXPECT_GT(final_value(train(), "accuracy"), 0.9);
  write_rows("d.npz", [&](float a, float b) { return std::array{flag(a > b), flag(a <= b)}; });
  EXPECT_GT(final_value(train(), "accuracy"), 0.9);
  write_rows("d.npz", [&](float a, float b) { return std::array{flag(a > 0), flag(b > 0)}; });
  EXPECT_GT(final_value(train(), "binary_accuracy"), 0.9);
  write_rows("d.npz", [](float a, float b) { return std::array{900 + 100 * (a - b)}; });
  EXPECT_LT(final_value(train(), "mae"), 10);
}

TEST_F(NewModel, BearsAChangeInAFeatureThatWasConstant) {
  write_rows("d.npz", [](float a, float /*b*/) { return std::array{a}; });
  json("train dense:4 --data d.npz --epochs 1 --output m.keras");
  save_npy(folder_ / "x.npy", Array({1, 3}, {5000, 0, 8}));
  ASSERT_EQ(run("predict m.keras --data x.npy --output y.npy").exit_code, 0);
  EXPECT_LT(std::abs(load_npy(folder_ / "y.npy").item()), 10);
}

TEST_F(NewModel, RefusesDataThatItCannotBeMadeFor) {
  write_rows("d.npz", [](float a, float /*b*/) { return std::array{a}; });
  EXPECT_TRUE(refuses("train conv:4 --data d.npz", {"conv:4", "d.npz", "(3,)"}));
  EXPECT_TRUE(refuses("train dense:4 --data d.npz --scale 2", {"--scale", "itself"}));
  save_npy(folder_ / "x.npy", Array::zeros({4, 3}));
  EXPECT_TRUE(refuses("train dense:4 --data x.npy", {"x.npy", "a label"}));
  save_npz(folder_ / "nan.npz", {{"x", Array::zeros({2, 3})}, {"y", Array({2}, {1, std::nanf("")})}});
  EXPECT_TRUE(refuses("train dense:4 --data nan.npz", {"nan.npz", "NaN"}));
}

TEST_F(NewModel, PatienceEndsWithTheBestEpoch) {
  write_rows("d.npz", [](float a, float b) { return std::array{std::sin(1000 * a * b)}; });  // As good as noise.
  const std::string train = "train dense:64,64 --data d.npz --validation-split 0.25";
  const Config::List losses =
      json(train + " --epochs 200 --patience 3 --output stopped.keras").at("history").at("val_loss").as_list();
  const auto best = std::ranges::min_element(losses, {}, &Config::as_number);
  ASSERT_EQ(losses.end() - best, 4);
  json(train + " --output best.keras --epochs " + std::to_string(losses.size() - 3));
  EXPECT_EQ(json("evaluate stopped.keras --data d.npz"), json("evaluate best.keras --data d.npz"));
  EXPECT_TRUE(refuses("train dense:4 --data d.npz --patience 3", {"--patience", "--validation-split"}));
}

}  // namespace
}  // namespace kerata::test
