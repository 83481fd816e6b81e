#pragma once

#include "core/format.h"
#include "kerata/layer.h"
#include "nn/names.h"
#include "tensor/index_checks.h"

namespace kerata::nn {

// Runs `work`, and names the layer in an InputError that it throws, now or when what it traces is run.
template <class Work>
decltype(auto) in_layer(const Layer& layer, Work&& work) {
  return tensor::in_place(fmt::format("{} \"{}\"", display_name(layer.impl()), layer.name()), work);
}

}  // namespace kerata::nn
