#include "kerata/data_check.h"

#include <cmath>

#include "kerata/layers.h"
#include "support/testing.h"

namespace kerata {
namespace {

TEST(CheckData, FindsWhatEvaluateWouldRefuse) {
  Sequential model{Input({2}), Embedding(5, 3), Flatten(), Dense(1, {.activation = "sigmoid"})};
  const Array x({2, 2}, {0, 1, 4, 2}), y({2}, {0, 1});
  EXPECT_TRUE(test::rejects([&] { check_data(model, x, y); }, {"compiled"}));
  model.compile({.loss = "binary_crossentropy"});
  check_data(model, x, y);

  EXPECT_TRUE(test::rejects([&] { check_data(model, Array({2, 2}, {0, 1, 5, 2}), y); }, {"row 1 of x", "0 to 4"}));
  EXPECT_TRUE(test::rejects([&] { check_data(model, x, Array({2}, {0, 2})); }, {"row 1 of y", "0 to 1"}));
  EXPECT_TRUE(test::rejects([&] { check_data(model, x, Array::full({2}, NAN)); }, {"row 0 of y", "NaN"}));
  EXPECT_TRUE(test::rejects([&] { check_data(model, {x, x}, y); }, {"takes 1 input", "has 2"}));
  EXPECT_TRUE(test::rejects([&] { check_data(model, x, {y, y}); }, {"needs 1 array", "has 2"}));
  EXPECT_EQ(model.compilations().count, 0);
}

}  // namespace
}  // namespace kerata
