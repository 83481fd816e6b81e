#include <cmath>
#include <cstdlib>
#include "kerata/io.h"
#include "kerata/layers.h"
#include "kerata/predictor.h"
#include "serving/agree.h"

namespace kerata {
namespace {

using test::random_array;
using test::rejects;

TEST(Int8, ReportsTheErrorThatItHas) {
  Model model = Sequential{Input({9, 9, 6}),
                           Conv2D(40, 3, {.padding = "same", .activation = "relu"}),
                           DepthwiseConv2D(3),
                           Conv2DTranspose(10, 3, {.strides = 2}),
                           Flatten(),
                           Dense(33),
                           Dense(2)};
  const Array x = random_array({40, 9, 9, 6}, 1), exact = model.predict(x);
  const test::CapturedLog log;
  const Predictor predictor(model, {.int8_samples = x});
  const Int8Report report = predictor.int8_report().value_or(Int8Report{});
  EXPECT_EQ(report.layers, 3);
  EXPECT_NEAR(report.relative_error, test::relative_error(predictor.predict(x), exact), 1e-3);
  EXPECT_GT(report.relative_error, 1e-3);
  EXPECT_LT(report.relative_error, 0.05);
  EXPECT_TRUE(log.has("3 layer(s) compute in int8")) << log.text();
  EXPECT_FALSE(Predictor(model).int8_report());
}

TEST(Int8, ChecksItsSamples) {
  const Model model = Sequential{Input({64}), Dense(64)};
  EXPECT_TRUE(rejects([&] { Predictor(model, {.int8_samples = Array::zeros({0, 64})}); }, {"int8_samples", "no row"}));
  EXPECT_TRUE(
      rejects([&] { Predictor(model, {.int8_samples = Array::zeros({3, 63})}); }, {"int8_samples", "(None, 64)"}));
  EXPECT_TRUE(rejects([&] { Predictor(model, {.int8_samples = Array::full({3, 64}, NAN)}); }, {"int8_samples", "nan"}));
}

TEST(Int8, CostsThePublishedMnistModelsLittle) {
  const char* data = std::getenv("KERATA_TEST_DATA");
  if (data == nullptr) GTEST_SKIP() << "KERATA_TEST_DATA is not set";
  const std::filesystem::path folder(data);
  const Array samples = load_idx(folder / "mnist/train-images-idx3-ubyte.gz").slice(0, 256);
  const Array images = load_idx(folder / "mnist/t10k-images-idx3-ubyte.gz"),
              labels = load_idx(folder / "mnist/t10k-labels-idx1-ubyte.gz");
  for (const char* name : {"conv-keras-2.10.h5", "conv-keras-3.1.keras", "dense-keras-3.10.keras"}) {
    const Model model = load_model(folder / "models" / name);
    const auto shaped = [&](const Array& x) {
      return x.reshape(model.inputs()[0].shape()).astype(DType::Float32) /
             (std::string_view(name).ends_with(".h5") ? 1 : 255);
    };
    const auto accuracy = [&](const Predictor& predictor) {
      const std::vector<float> scores = predictor.predict(shaped(images)).to_vector();
      double right = 0;
      for (std::int64_t row = 0; row < labels.size(); ++row) {
        const auto first = scores.begin() + 10 * row;
        right += static_cast<double>(std::max_element(first, first + 10) - first) == labels.at(row) ? 1 : 0;
      }
      return 100 * right / static_cast<double>(labels.size());
    };
    const Predictor rounded(model, {.callers = 1, .int8_samples = shaped(samples)});
    const double before = accuracy(Predictor(model, {.callers = 1})), after = accuracy(rounded);
    RecordProperty(name, std::to_string(before) + " to " + std::to_string(after));
    EXPECT_GT(rounded.int8_report().value_or(Int8Report{}).layers, 0) << name;
    EXPECT_GT(before, 95) << name;
    EXPECT_LT(before - after, 0.3) << name;
  }
}

}  // namespace

}  // namespace kerata
