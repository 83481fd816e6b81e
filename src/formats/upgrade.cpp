#include "formats/upgrade.h"

#include <algorithm>
#include <array>

#include "kerata/activation.h"
#include "kerata/ops.h"
#include "nn/python_values.h"

namespace kerata::formats {
namespace {

// What a wrapper for a Python value holds, if `config` is one.
const Config* wrapped_value(const Config& config) {
  if (member_or_null(config, "type") == "ndarray") return config.find("value");
  const Config& kind = member_or_null(config, "class_name");
  const Config& inner = member_or_null(config, "config");
  if (kind == "__tuple__" || kind == "TensorShape") return inner.is_null() ? config.find("items") : &inner;
  return nullptr;
}

void upgrade_keras2_options(const std::string& kind, Config& options) {
  for (const std::string_view key : {"activation", "recurrent_activation"}) {
    if (member_or_null(options, key) == "hard_sigmoid") options.set(key, std::string(kKeras2HardSigmoid));
  }
  // One number stood for both sides of 1.
  if (const Config factor = member_or_null(options, "factor"); kind == "RandomContrast" && factor.is_number()) {
    options.set("factor", Config::List{factor, factor});
  }
  // These had another default before they became options.
  if (kind == "GRU" && options.find("reset_after") == nullptr) options.set("reset_after", false);
  if (kind == "Adagrad" && options.find("initial_accumulator_value") == nullptr) {
    options.set("initial_accumulator_value", 0.0);
  }
  if (kind == "Embedding" && member_or_null(options, "dtype") == "int32") options.erase("dtype");  // Its input's.
}

// Keras 2.9 to 2.15 registered their own optimizers as a user would, and a .h5 file has no module to tell them by.
bool is_keras2_optimizer(const Config& component, const std::string& kind) {
  constexpr std::array kClasses{"Adadelta", "Adafactor", "Ftrl",  "Lion",    "Adagrad", "Adam",
                                "AdamW",    "Adamax",    "Nadam", "RMSprop", "SGD"};
  return !names_foreign_module(component) && component.at("config").find("use_ema") != nullptr &&
         (kind.starts_with("Custom>") || kind.starts_with("experimentalOptimizer>")) &&
         std::ranges::count(kClasses, without_package(kind)) > 0;
}

void upgrade_component(Config& component, const Origin& origin) {
  std::string kind = qualified_class_name(component);
  if (origin.is_keras2() && is_keras2_optimizer(component, kind)) kind = without_package(kind);
  if (kind == "BatchNormalizationV1") kind = "BatchNormalization";
  component.set("class_name", kind);
  if (!origin.is_keras2()) return;
  Config options = component.at("config");
  upgrade_keras2_options(kind, options);
  component.set("config", std::move(options));
}

Tensor keras2_hard_sigmoid(const Tensor& x) { return clip(0.2 * x + 0.5, 0, 1); }

const bool keras2_hard_sigmoid_registered =
    (register_activation(std::string(kKeras2HardSigmoid), keras2_hard_sigmoid), true);

bool makes_masks(const Config& config) {
  if (config.is_list()) return std::ranges::any_of(config.as_list(), makes_masks);
  if (!config.is_object()) return false;
  return member_or_null(config, "mask_zero") == true || member_or_null(config, "class_name") == "Masking" ||
         !member_or_null(config, "mask").is_null() ||
         std::ranges::any_of(config.as_object(), [](const auto& member) { return makes_masks(member.second); });
}

// Keras 3 refuses this option, so only a model with masks gets it.
void mark_keras2_masks(Config& component) {
  const Config& kind = component.at("class_name");
  if (kind != "TimeDistributed" && kind != "Attention" && kind != "AdditiveAttention") return;
  component.set("config", Config(component.at("config")).set("keras2_masks", true));
}

Config upgraded(const Config& config, const Origin& origin, bool keras2_masks) {
  if (config.is_list()) {
    Config::List items;
    for (const Config& item : config.as_list()) items.push_back(upgraded(item, origin, keras2_masks));
    return items;
  }
  if (!config.is_object()) return config;
  if (const Config* value = wrapped_value(config)) return upgraded(*value, origin, keras2_masks);

  Config::Object members;
  for (const auto& [key, value] : config.as_object()) members.emplace_back(key, upgraded(value, origin, keras2_masks));
  Config result = std::move(members);
  if (member_or_null(result, "class_name").is_string() && member_or_null(result, "config").is_object()) {
    upgrade_component(result, origin);
    if (keras2_masks) mark_keras2_masks(result);
  }
  return result;
}

}  // namespace

Config upgrade(const Config& config, const Origin& origin) {
  return upgraded(config, origin, origin.is_keras2() && makes_masks(config));
}

const Config& member_or_null(const Config& config, std::string_view key) {
  static const Config null;
  const Config* member = config.find(key);
  return member != nullptr ? *member : null;
}

}  // namespace kerata::formats
