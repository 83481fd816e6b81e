#pragma once

#include "kerata/layer.h"

namespace kerata {

struct ConcatenateOptions {
  int axis = -1;
  Shape input_shape{};
  std::string name{};
};

/// Joins its inputs along `axis`. Their other sizes must be equal.
class Concatenate : public Layer {
 public:
  Concatenate() : Concatenate(ConcatenateOptions{}) {}
  explicit Concatenate(const ConcatenateOptions& options);
};

}  // namespace kerata
