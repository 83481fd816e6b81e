#pragma once

#include "core/format.h"
#include "kerata/layer.h"
#include "nn/names.h"

namespace kerata::nn {

// Runs `work`, and names the layer in an InputError that it throws.
template <class Work>
decltype(auto) in_layer(const Layer& layer, Work&& work) {
  try {
    return work();
  } catch (const InputError& error) {
    reject("{} \"{}\": {}", display_name(layer.impl()), layer.name(), error.what());
  }
}

}  // namespace kerata::nn
