#pragma once

#include "kerata/ops/axis_list.h"
#include "tensor/operation.h"

namespace kerata {

inline Config encode(tensor::Values& values, const IntOrList& numbers) {
  return numbers.is_list() ? encode(values, numbers.values()) : encode(values, numbers.values()[0]);
}

inline void decode(const tensor::Values& values, const Config& config, IntOrList& numbers) {
  std::vector<std::int64_t> list;
  decode(values, config, list);
  numbers = config.is_integer() ? IntOrList(list[0]) : IntOrList(list);
}

}  // namespace kerata
