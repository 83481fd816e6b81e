#pragma once

#include <string>
#include "kerata/fields.h"

namespace kerata {

// The option "output_mode" of the layers that give categories.
struct CategoryOutput {
  void describe(Fields& fields);
  void check() const;
  bool gives_indices() const { return mode == "int"; }
  // An index that is not from 0 up to `count` marks nothing.
  Tensor encode(const Tensor& indices, std::int64_t count) const;

  std::string mode;
};

}  // namespace kerata
