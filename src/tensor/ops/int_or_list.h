#pragma once

#include "kerata/ops/axis_list.h"
#include "tensor/operation.h"

namespace kerata {

inline Config encode(tensor::Values& values, const IntOrList& numbers) {
  return numbers.is_list() ? encode(values, numbers.values()) : encode(values, numbers.values()[0]);
}

inline void decode(const tensor::Values& values, const Config& config, IntOrList& numbers) {
  const Config given = tensor::is_tensor(config)
                           ? tensor::array_to_lists(tensor::decoded<Tensor>(values, config).to_array())
                           : tensor::without_array(config);
  const auto list = tensor::decoded<std::vector<std::int64_t>>(values, given);
  numbers = given.is_integer() ? IntOrList(list[0]) : IntOrList(list);
}

}  // namespace kerata
