#pragma once

#include <functional>
#include <string>
#include <type_traits>

#include "kerata/config.h"
#include "kerata/tensor.h"

namespace kerata {

/// One of Keras's activations by its name, or your own function of a tensor. By default, "linear".
class ActivationFunction {
 public:
  using Body = std::function<Tensor(const Tensor&)>;

  ActivationFunction() : ActivationFunction("linear") {}
  ActivationFunction(const char* name) : ActivationFunction(std::string(name)) {}
  ActivationFunction(const std::string& name);
  template <class Lambda>
    requires(std::is_invocable_r_v<Tensor, Lambda, const Tensor&> && !std::is_same_v<Lambda, ActivationFunction>)
  ActivationFunction(Lambda body) : body_(std::move(body)) {}

  /// Empty for a lambda, which cannot be saved.
  const std::string& name() const { return name_; }
  Tensor operator()(const Tensor& x) const { return body_(x); }

 private:
  std::string name_;
  Body body_;
};

/// Gives an activation a name, by which layers and model files can ask for it.
void register_activation(const std::string& name, ActivationFunction::Body body);

Config to_config(const ActivationFunction& activation);
void from_config(const Config& config, ActivationFunction& activation);

}  // namespace kerata
