#pragma once

#include <filesystem>
#include <map>
#include "formats/hdf5/reader.h"

namespace kerata::formats {

// The files that a ".weights.json" lists, which lie beside it. One is open at a time.
class ShardedWeights : public WeightStore {
 public:
  explicit ShardedWeights(const std::filesystem::path& index);

  const std::set<std::string>& datasets() const override { return datasets_; }
  Shape shape(const std::string& dataset) const override { return places_.at(dataset).shape; }
  Array read(const std::string& dataset, DType dtype) const override;

 private:
  struct Place {
    std::filesystem::path shard;
    Shape shape;
  };
  const Hdf5Reader& open(const std::filesystem::path& shard) const;

  std::set<std::string> datasets_;
  std::map<std::string, Place> places_;
  mutable std::filesystem::path open_shard_;
  mutable std::optional<Hdf5Reader> reader_;
};

}  // namespace kerata::formats
