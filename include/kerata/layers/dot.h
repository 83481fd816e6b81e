#pragma once

#include "kerata/layer.h"

namespace kerata {

struct DotOptions {
  bool normalize = false;  ///< First gives the vectors a length of 1, so that the product is their cosine.
  Shape input_shape{};
  std::string name{};
};

/// The dot products of two inputs' samples, along one axis of both or along one of each: `Dot(-1)`, `Dot({2, 1})`.
/// The output has the first input's other axes and then the second's, or one of size 1 if there are none.
class Dot : public Layer {
 public:
  explicit Dot(const AxisList& axes, const DotOptions& options = {});
};

}  // namespace kerata
