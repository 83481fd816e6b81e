#include <array>
#include <limits>

#include "kerata/input_scale.h"
#include "kerata/io.h"
#include "kerata/layers.h"
#include "kerata/model.h"
#include "kerata/optimizers.h"
#include "kerata/predictor.h"
#include "support/testing.h"

namespace kerata {
namespace {

using test::rejects;

constexpr std::array kNarrowTypes{DType::Int8, DType::Int16, DType::UInt16, DType::Float16, DType::BFloat16};

Model summing_model(DType input = DType::Float32) {
  Sequential model{Input({2}, {.dtype = input}), Dense(1, {.kernel_initializer = "ones"})};
  model.compile({.optimizer = SGD({.learning_rate = 1e-3}), .loss = "mae"});
  return model;
}

Array trained_kernel(Model model, const Array& x, const Array& y) {
  model.fit(x, y, {.epochs = 2, .verbose = 0});
  return model.get_weights()[0];
}

struct NarrowTypes : ::testing::Test {
  const Array x{{2, 2}, {0, 50, 120, 100}}, y{{2, 1}, {3, 4}}, sums{{2, 1}, {50, 220}};
};

TEST_F(NarrowTypes, TrainAsTheSameNumbersInFloat32Do) {
  const Array expected = trained_kernel(summing_model(), x, y);
  EXPECT_LT(expected.at(0), 1);
  for (const DType dtype : kNarrowTypes) {
    EXPECT_EQ(trained_kernel(summing_model(), x.astype(dtype), y.astype(dtype)), expected) << to_string(dtype);
    EXPECT_EQ(trained_kernel(summing_model(dtype), x, y), expected) << to_string(dtype);
  }
}

TEST_F(NarrowTypes, AreServedFromTheirOwnTypeAndFrom32Bits) {
  for (const DType dtype : kNarrowTypes) {
    const Predictor predictor(summing_model(dtype));
    EXPECT_EQ(predictor.inputs()[0].dtype, dtype);
    for (const Array& given : {x.astype(dtype), x.astype(computed_as(dtype))}) {
      std::array<float, 2> found{};
      predictor.predict(InputSpan(given.bytes(), given.dtype()), found);
      EXPECT_EQ(found, (std::array<float, 2>{50, 220})) << to_string(dtype);
      EXPECT_EQ(predictor.predict(given), sums);
    }
  }
  EXPECT_TRUE(rejects([&] { Predictor(summing_model(DType::Int8)).predict(x / 0.5); }, {"240", "int8"}));
}

TEST_F(NarrowTypes, HalfFloatsAreCheckedAsFloatsAre) {
  for (const DType dtype : {DType::Float16, DType::BFloat16}) {
    Model model = summing_model(dtype);
    const Array gap = Array({2, 2}, {0, 1, std::numeric_limits<float>::quiet_NaN(), 1}).astype(dtype);
    EXPECT_TRUE(rejects([&] { model.fit(gap, y, {.verbose = 0}); }, {"row 1", "NaN"}));
    EXPECT_TRUE(rejects([&] { Predictor(model).predict(gap); }, {"row 1", "finite"}));
    EXPECT_TRUE(rejects([&] { summing_model(DType::Int16).predict((x / 128).astype(dtype)); }, {"unscaled"}));

    // The scale of training applies to integers, and floats must have it already.
    set_input_scale(model, InputScale{128, 1});
    for (const Array& given : {x.astype(DType::Int8), (x / 128).astype(dtype)}) {
      EXPECT_EQ(model.predict(given), sums / 128);
      EXPECT_EQ(Predictor(model).predict(given), sums / 128);
    }
    EXPECT_TRUE(rejects([&] { model.predict(x.astype(dtype)); }, {"divided by 128"}));
    EXPECT_TRUE(rejects([&] { Predictor(model).predict(x.astype(dtype)); }, {"divided by 128"}));
  }
}

TEST_F(NarrowTypes, AreKeptInAModelsFile) {
  const test::TemporaryFolder folder;
  for (const DType dtype : kNarrowTypes) {
    summing_model(dtype).save(folder / "model.keras");
    EXPECT_EQ(load_model(folder / "model.keras").inputs()[0].dtype(), dtype);
  }
}

TEST_F(NarrowTypes, AreReadFromNpyAs32Bits) {
  const test::TemporaryFolder folder;
  for (const DType dtype : kNarrowTypes) {
    const Array stored = (x / -7).astype(DType::Int16).astype(dtype);
    save_npy(folder / "x.npy", stored);
    EXPECT_EQ(load_npy(folder / "x.npy"), stored.astype(computed_as(dtype))) << to_string(dtype);
  }
}

}  // namespace
}  // namespace kerata
