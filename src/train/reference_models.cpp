#include "kerata/reference_models.h"

#include <algorithm>

#include "core/format.h"
#include "kerata/layers.h"
#include "kerata/losses.h"

namespace kerata {
namespace {

std::int64_t narrowed(std::int64_t width, const ReferenceOptions& options) {
  return std::min(width, options.max_width.value_or(width));
}

Dense hidden_dense(std::int64_t units, const ReferenceOptions& options, const Constraint& constraint = {}) {
  return Dense(narrowed(units, options), {.activation = "relu", .kernel_constraint = constraint});
}

Conv2D hidden_conv(const std::string& padding, const ReferenceOptions& options) {
  return Conv2D(narrowed(256, options), 3, {.padding = padding, .activation = "relu"});
}

Model compiled_for_logits(Model model) {
  model.compile({.optimizer = "adam",
                 .loss = SparseCategoricalCrossentropy({.from_logits = true}),
                 .metrics = {"sparse_categorical_accuracy"}});
  return model;
}

ReferenceModel make_mlp(const ReferenceOptions& options) {
  const Sequential model({Input({28, 28}), Flatten(), hidden_dense(512, options), Dense(10)}, {.name = "mlp"});
  return {.model = compiled_for_logits(model), .batch_size = 1024};
}

ReferenceModel make_wide_conv(const ReferenceOptions& options) {
  const Sequential model(
      {Input({28, 28, 1}), hidden_conv("same", options), Flatten(), hidden_dense(512, options), Dense(10)},
      {.name = "wide_conv"});
  return {.model = compiled_for_logits(model), .batch_size = 1024};
}

ReferenceModel make_big_mlp(const ReferenceOptions& options) {
  const Input inputs({784});
  Symbol hidden = inputs;
  for (int depth = 0; depth < 2; ++depth) {
    hidden = hidden_dense(4096, options)(hidden);
    hidden = Dropout(options.dropout ? 0.2 : 0)(hidden);
  }
  Model model(inputs, Dense(10, {.activation = "softmax"})(hidden), {.name = "big_mlp"});
  model.compile({.optimizer = "rmsprop", .loss = "categorical_crossentropy", .metrics = {"accuracy"}});
  return {.model = model, .batch_size = 128, .validates = true};
}

ReferenceModel make_convnet(const ReferenceOptions& options) {
  const Sequential model({Input({28, 28, 1}), hidden_conv("valid", options), hidden_conv("valid", options), Flatten(),
                          hidden_dense(256, options), hidden_dense(128, options), Dense(10)},
                         {.name = "convnet"});
  return {.model = compiled_for_logits(model), .batch_size = 200, .steps_per_epoch = 300, .validates = true};
}

ReferenceModel make_nonneg(const ReferenceOptions& options) {
  Sequential model({Input({57}), Dense(narrowed(57, options))}, {.name = "nonneg"});
  for (const std::int64_t units : {60, 100, 50}) model.add(hidden_dense(units, options, "non_neg"));
  model.add(Dense(3));
  model.compile({.optimizer = "adam", .loss = "mean_squared_error"});
  return {.model = model, .batch_size = 32};
}

constexpr std::pair<std::string_view, ReferenceModel (*)(const ReferenceOptions&)> kReferenceModels[] = {
    {"mlp", make_mlp},         {"wide-conv", make_wide_conv}, {"big-mlp", make_big_mlp},
    {"convnet", make_convnet}, {"nonneg", make_nonneg},
};

}  // namespace

std::vector<std::string> reference_model_names() {
  std::vector<std::string> names;
  for (const auto& [name, make] : kReferenceModels) names.emplace_back(name);
  return names;
}

ReferenceModel reference_model(std::string_view name, const ReferenceOptions& options) {
  for (const auto& [known, make] : kReferenceModels) {
    if (known == name) return make(options);
  }
  reject("unknown reference model \"{}\"; the known ones are {}", name, join(reference_model_names()));
}

}  // namespace kerata
