#pragma once

#include <memory>
#include <vector>

#include "kerata/layer.h"

namespace kerata::nn {

// Stands in a model's graph for the data. It is never called.
class InputLayer : public LayerImpl {
 public:
  std::string class_name() const override { return "InputLayer"; }
  Tensors call(const Tensors& inputs, Call& /*call*/) const override { return inputs; }

  std::vector<std::weak_ptr<const LayerImpl>> models;  // Those that start from it.
};

}  // namespace kerata::nn
