#include "kerata/activation.h"

#include <mutex>

#include "core/format.h"
#include "nn/activations/builtin_activations.h"
#include "nn/python_values.h"

namespace kerata {
namespace {

struct KnownActivations {
  std::mutex mutex;
  ActivationTable bodies = builtin_activations();
};

KnownActivations& known_activations() {
  static KnownActivations known;
  return known;
}

// Older versions of Keras wrote these names.
std::string current_activation_name(const std::string& name) {
  if (name == "swish") return "silu";
  if (name == "hard_swish") return "hard_silu";
  if (name == "softmax_v2") return "softmax";
  return name;
}

// The name under which a program may have registered a Python user's function.
std::string registered_activation_name(const std::string& name) {
  std::string plain = without_package(name);
  KnownActivations& known = known_activations();
  const std::scoped_lock lock(known.mutex);
  if (known.bodies.contains(name)) return name;
  if (known.bodies.contains(plain) && !builtin_activations().contains(plain)) return plain;
  reject(
      "the activation \"{0}\" is not Keras's, but a user's own code; to load it, call register_activation(\"{0}\", "
      "...)",
      name);
}

// Keras writes its own activations as names, so any other function of the same name may compute something else.
bool is_foreign_activation(const Config& config, const std::string& name) {
  const Config* module = config.find("module");
  if (module == nullptr || *module == Config("keras.activations")) return is_users_name(name);
  // Those of keras.ops are the same functions, but for the approximation in its gelu.
  return *module != Config("keras.ops") || name == "gelu" || !builtin_activations().contains(name);
}

}  // namespace

ActivationFunction::ActivationFunction(const std::string& name) : name_(current_activation_name(name)) {
  KnownActivations& known = known_activations();
  const std::scoped_lock lock(known.mutex);
  const auto found = known.bodies.find(name_);
  if (found == known.bodies.end()) {
    std::vector<std::string> names;
    names.reserve(known.bodies.size());
    for (const auto& entry : known.bodies) names.push_back(entry.first);
    reject("unknown activation '{}'; expected one of {}, or a name given to register_activation()", name, join(names));
  }
  body_ = found->second;
}

void register_activation(const std::string& name, ActivationFunction::Body body) {
  if (name.empty() || !body) reject("register_activation() needs a name and a function");
  if (builtin_activations().contains(current_activation_name(name))) {
    reject("'{}' is one of Keras's activations, and a model file would mean that one; choose another name", name);
  }
  KnownActivations& known = known_activations();
  const std::scoped_lock lock(known.mutex);
  known.bodies[name] = std::move(body);
}

Config to_config(const ActivationFunction& activation) {
  if (activation.name().empty()) reject("a lambda cannot be saved; give it a name with register_activation()");
  return activation.name();
}

void from_config(const Config& config, ActivationFunction& activation) {
  if (config.is_null()) {
    activation = "linear";
  } else if (const std::optional<std::string> name = function_name(config)) {
    activation = is_foreign_activation(config, *name) ? registered_activation_name(as_users_name(*name)) : *name;
  } else {
    const Config* class_name = config.find("class_name");
    reject("expected the name of an activation, found {}", (class_name ? *class_name : config).dump());
  }
}

}  // namespace kerata
