#pragma once

#include <set>
#include <string>
#include "kerata/array.h"

namespace kerata::formats {

// Arrays by their paths: an HDF5 file, or the shards of one.
class WeightStore {
 public:
  WeightStore() = default;
  WeightStore(const WeightStore&) = default;
  WeightStore(WeightStore&&) = default;
  WeightStore& operator=(const WeightStore&) = default;
  WeightStore& operator=(WeightStore&&) = default;
  virtual ~WeightStore() = default;

  virtual const std::set<std::string>& datasets() const = 0;
  virtual Shape shape(const std::string& dataset) const = 0;
  virtual Array read(const std::string& dataset, DType dtype) const = 0;
};

}  // namespace kerata::formats
