#pragma once

#include <optional>
#include <string>
#include <string_view>

// The small layers inside the models of keras.applications. They are no part of keras.layers, so only files name them.
namespace kerata {

// The module in which Keras finds the class, if it is one of these.
std::optional<std::string> application_module(std::string_view class_name);

}  // namespace kerata
