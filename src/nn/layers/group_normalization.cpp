#include "kerata/layers/group_normalization.h"

#include "core/axes.h"
#include "nn/layers/checks.h"
#include "nn/layers/scaled_normalization.h"

namespace kerata {
namespace {

class GroupNormalizationLayer : public ScaledNormalization<GroupNormalizationOptions> {
 public:
  using ScaledNormalization::ScaledNormalization;

  void describe_options(Fields& fields) override {
    fields("groups", options_.groups);
    fields("axis", options_.axis);
    fields("epsilon", options_.epsilon);
    describe_gamma_and_beta(fields);
  }

  void check() const override {
    if (options_.groups != kOneForEachChannel) expect_size("groups", options_.groups);
    expect_positive("epsilon", options_.epsilon);
  }

  void build(const Shape& input) override {
    channels_ = sizes_along(input, feature_axes(input, {options_.axis}));
    groups_ = options_.groups == kOneForEachChannel ? channels_[0] : options_.groups;
    if (channels_[0] == 0 || channels_[0] % groups_ != 0) {
      reject("expected channels that are a multiple of groups, {}, found {}", groups_, channels_[0]);
    }
    if (options_.scale) add_gamma(channels_);
    if (options_.center) add_beta(channels_);
  }

  Tensor call(const Tensor& x, Call& /*call*/) const override {
    const int axis = feature_axes(x.shape(), {options_.axis})[0];
    const auto in_groups = [&](const Shape& shape) {
      return shape.slice(0, axis) + Shape{groups_, channels_[0] / groups_} + shape.slice(axis + 1);
    };
    const Shape weights = in_groups(broadcast_shape(x.shape(), {axis}, channels_));
    const Tensor grouped = reshape(x, in_groups(x.shape()));
    const Axes within_group = other_axes(grouped.shape(), {0, axis});
    return reshape(layer_normalization(grouped, gamma(weights), beta(weights), within_group, options_.epsilon),
                   x.shape());
  }

 private:
  static constexpr std::int64_t kOneForEachChannel = -1;

  Shape channels_;
  std::int64_t groups_ = 0;
};

const Registration<GroupNormalizationLayer> group_normalization_registration{"GroupNormalization"};

}  // namespace

GroupNormalization::GroupNormalization(const GroupNormalizationOptions& options)
    : Layer(std::make_shared<GroupNormalizationLayer>(options), options) {}

}  // namespace kerata
