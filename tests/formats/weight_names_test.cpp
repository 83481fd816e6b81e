#include "formats/weight_names.h"

#include "kerata/layers.h"
#include "support/testing.h"

namespace kerata {
namespace {

class WeightNames : public ::testing::Test {
 protected:
  static Dense unit(const std::string& name) { return Dense(1, {.use_bias = false, .name = name}); }

  // The model's weights for the names in a group "g".
  std::vector<std::string> matched(const Layer& layer, std::vector<std::string> datasets) const {
    for (std::string& dataset : datasets) dataset.insert(0, "g/");
    std::vector<std::string> names;
    for (const Weight& weight : formats::weights_as_named(layer, "g", datasets, order_)) names.push_back(weight.name());
    return names;
  }

  using Names = std::vector<std::string>;
  formats::LayerOrder order_;
};

TEST_F(WeightNames, DecideWhateverTheirOrderScopeOrNumber) {
  const Sequential base{Input({1}), unit("conv"), unit("block/conv"), unit("last")};
  const Names expected{"last/kernel", "block/conv/kernel", "conv/kernel"};
  EXPECT_EQ(matched(base, {"last/kernel:0", "block/conv/kernel:0", "conv/kernel:0"}), expected);
  EXPECT_EQ(matched(base, {"top/last/kernel", "top/block/conv/kernel", "top/conv/kernel"}), expected);
  EXPECT_EQ(matched(base, {"last_1/kernel:0", "block_1/conv/kernel:0", "conv_2/kernel:0"}), expected);
}

TEST_F(WeightNames, OfOtherLayersLeaveTheOrderThatKeepsEachLayerTogether) {
  const Sequential base{Input({1}), BatchNormalization({.scale = false, .name = "norm"}), unit("out")};
  EXPECT_EQ(matched(base, {"a/beta", "b/kernel", "a/mean", "a/variance"}),
            (Names{"norm/beta", "out/kernel", "norm/moving_mean", "norm/moving_variance"}));
  EXPECT_EQ(matched(base, {"a/beta", "a/mean", "a/variance", "b/kernel"}),
            (Names{"norm/beta", "norm/moving_mean", "norm/moving_variance", "out/kernel"}));
  EXPECT_TRUE(test::rejects([&] { matched(base, {"b/kernel", "a/beta", "a/mean", "a/variance"}); }, {"do not tell"}));
}

TEST_F(WeightNames, AreNeededWhereTheOrderDependsOnTheVersion) {
  const Sequential base{Input({1}), unit("first"), unit("second")};
  order_.note_thawed_inside(base);
  EXPECT_TRUE(test::rejects([&] { matched(base, {"a/kernel", "b/kernel"}); }, {"a/kernel", "do not tell"}));
}

}  // namespace
}  // namespace kerata
