#include <cmath>

#include "kerata/activation.h"
#include "kerata/function.h"
#include "kerata/ops.h"
#include "support/testing.h"

namespace kerata::test {
namespace {

TEST(Activations, GiveKnownValues) {
  const Array x({4}, {-4, -1, 1, 7});
  const std::vector<std::pair<std::string, std::vector<float>>> cases = {
      {"linear", {-4, -1, 1, 7}},
      {"relu", {0, 0, 1, 7}},
      {"relu6", {0, 0, 1, 6}},
      {"leaky_relu", {-0.8, -0.2, 1, 7}},
      {"hard_sigmoid", {0, 1 / 3., 2 / 3., 1}},
      {"softsign", {-0.8, -0.5, 0.5, 0.875}},
      {"gelu", {-0.000126685, -0.158655254, 0.841344746, 7}},
  };
  for (const auto& [name, expected] : cases) {
    EXPECT_LT(relative_error(ActivationFunction(name)(x).to_array(), Array({4}, expected)), 1e-6) << name;
  }
}

TEST(Activations, HaveFiniteValuesAndGradientsFarFromZero) {
  for (const char* name :
       {"elu", "selu", "gelu", "silu", "mish", "softplus", "sigmoid", "log_sigmoid", "log_softmax"}) {
    const auto total = [&](const Tensor& x) { return sum(ActivationFunction(name)(x)); };
    const auto both = function([&](const Tensor& x) { return total(x) + sum(grad(total)(x)); });
    EXPECT_TRUE(std::isfinite(both(Array({2}, {-1000, 1000})).item())) << name;
  }
}

TEST(Activations, AreReadInEveryFormThatKerasWrites) {
  const auto read = [](const char* json) {
    ActivationFunction activation = "tanh";
    from_config(Config::parse(json), activation);
    return activation.name();
  };
  EXPECT_EQ(read("null"), "linear");
  EXPECT_EQ(read(R"("swish")"), "silu");
  EXPECT_EQ(read(R"({"module": "keras.activations", "class_name": "function", "config": "relu"})"), "relu");
  EXPECT_TRUE(rejects([&] { read(R"({"class_name": "PReLU", "config": {}})"); }, {"PReLU"}));
  EXPECT_TRUE(rejects([&] { read(R"("rleu")"); }, {"rleu", "relu", "register_activation"}));
}

TEST(Activations, ALambdaIsSavedOnlyOnceItHasAName) {
  const auto cube = [](const Tensor& x) { return x * x * x; };
  EXPECT_TRUE(rejects([&] { to_config(ActivationFunction(cube)); }, {"register_activation"}));
  register_activation("test_cube", cube);
  EXPECT_EQ(to_config(ActivationFunction("test_cube")), Config("test_cube"));
  EXPECT_EQ(ActivationFunction("test_cube")(Array::scalar(2)).item(), 8);
  EXPECT_TRUE(rejects([&] { register_activation("relu", cube); }, {"relu", "another name"}));
}

}  // namespace
}  // namespace kerata::test
