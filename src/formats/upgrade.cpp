#include "formats/upgrade.h"

#include "kerata/activation.h"
#include "kerata/ops.h"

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
  // These had another default before they became options.
  if (kind == "GRU" && options.find("reset_after") == nullptr) options.set("reset_after", false);
  if (kind == "Adagrad" && options.find("initial_accumulator_value") == nullptr) {
    options.set("initial_accumulator_value", 0.0);
  }
  if (kind == "Embedding" && member_or_null(options, "dtype") == "int32") options.erase("dtype");  // Its input's.
}

void upgrade_component(Config& component, const Origin& origin) {
  std::string kind = component.at("class_name").as_string();
  kind.erase(0, kind.rfind('>') + 1);  // A .h5 file writes a registered class as "package>Class".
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

}  // namespace

Config upgrade(const Config& config, const Origin& origin) {
  if (config.is_list()) {
    Config::List items;
    for (const Config& item : config.as_list()) items.push_back(upgrade(item, origin));
    return items;
  }
  if (!config.is_object()) return config;
  if (const Config* value = wrapped_value(config)) return upgrade(*value, origin);

  Config::Object members;
  for (const auto& [key, value] : config.as_object()) members.emplace_back(key, upgrade(value, origin));
  Config upgraded = std::move(members);
  if (member_or_null(upgraded, "class_name").is_string() && member_or_null(upgraded, "config").is_object()) {
    upgrade_component(upgraded, origin);
  }
  return upgraded;
}

const Config& member_or_null(const Config& config, std::string_view key) {
  static const Config null;
  const Config* member = config.find(key);
  return member != nullptr ? *member : null;
}

}  // namespace kerata::formats
