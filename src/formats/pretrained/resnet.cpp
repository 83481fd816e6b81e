#include "core/format.h"
#include "formats/pretrained/families.h"
#include "kerata/layers.h"
#include "kerata/ops.h"

namespace kerata::formats {
namespace {

Symbol convolved_and_normalized(const Published& model, Symbol x, const std::string& name, std::int64_t filters,
                                std::int64_t size, std::int64_t stride = 1) {
  if (size > 1) x = ZeroPadding2D(size / 2)(x);  // Keras's "same" pads a strided convolution on one side.
  x = model.convolution(x, name + ".convolution", filters, size, stride);
  Arrays weights;
  for (const char* part : {"weight", "bias", "running_mean", "running_var"})
    weights.push_back(model.weight(fmt::format("{}.normalization.{}", name, part), {filters}));
  return with_weights(
      BatchNormalization({.momentum = 0.9, .epsilon = 1e-5, .name = layer_name(name + ".normalization")}), x, weights);
}

Symbol residual_block(const Published& model, const Symbol& x, const std::string& name, std::int64_t filters,
                      std::int64_t stride) {
  const auto step = [&](const Symbol& input, int number, std::int64_t channels, std::int64_t size, std::int64_t by) {
    return convolved_and_normalized(model, input, fmt::format("{}.layer.{}", name, number), channels, size, by);
  };
  const bool is_bottleneck = model.config().at("layer_type").as_string() == "bottleneck";
  Symbol y = ReLU()(is_bottleneck ? step(x, 0, filters / 4, 1, 1) : step(x, 0, filters, 3, stride));
  y = is_bottleneck ? step(ReLU()(step(y, 1, filters / 4, 3, stride)), 2, filters, 1, 1) : step(y, 1, filters, 3, 1);
  const bool keeps_shape = stride == 1 && x.shape()[-1] == filters;
  return ReLU()(
      Add()({y, keeps_shape ? x : convolved_and_normalized(model, x, name + ".shortcut", filters, 1, stride)}));
}

}  // namespace

Family::Outputs build_resnet(const Published& model, const Family::Inputs& inputs) {
  model.expect("hidden_act", "relu");
  for (const char* key : {"downsample_in_first_stage", "downsample_in_bottleneck"}) model.expect(key, false);
  Symbol x = ReLU()(convolved_and_normalized(model, inputs.x, "embedder.embedder", model.size("embedding_size"), 7, 2));
  x = MaxPooling2D(3, {.strides = 2})(ZeroPadding2D(1)(x));  // After a ReLU, zeros never win.
  const Config::List &depths = model.config().at("depths").as_list(),
                     &widths = model.config().at("hidden_sizes").as_list();
  if (depths.size() != widths.size()) reject("its depths and hidden_sizes differ in number");
  for (std::size_t stage = 0; stage < depths.size(); ++stage) {
    for (std::int64_t i = 0; i < depths[stage].as_integer(); ++i) {
      x = residual_block(model, x, fmt::format("encoder.stages.{}.layers.{}", stage, i), widths[stage].as_integer(),
                         stage > 0 && i == 0 ? 2 : 1);
    }
  }
  const Symbol features = GlobalAveragePooling2D()(x);
  return {x, features,
          inputs.wants_logits ? std::optional(published_classifier(model, features, "classifier.1")) : std::nullopt};
}

}  // namespace kerata::formats
