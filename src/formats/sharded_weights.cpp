#include "formats/sharded_weights.h"
#include "core/file.h"
#include "core/format.h"
#include "formats/archive.h"
#include "kerata/fields.h"

namespace kerata::formats {
namespace {

std::set<std::string> shard_names(const std::filesystem::path& index) {
  check_json_size(data::nonempty_file_size(index));
  const Config config = Config::parse(read_file(index));
  if (config.find("weight_map") == nullptr) reject("it is JSON, and holds no weights and no weight_map");
  std::set<std::string> names;
  for (const auto& [group, listed] : config.at("weight_map").as_object()) {
    std::vector<std::string> own;
    from_config(listed, own);
    names.insert(own.begin(), own.end());
  }
  return names;
}

}  // namespace

ShardedWeights::ShardedWeights(const std::filesystem::path& index) {
  for (const std::string& name : shard_names(index)) {
    if (name.find_first_of("/\\") != std::string::npos) reject("its shard \"{:.100}\" is not beside it", name);
    with_context(name, [&] {
      const std::filesystem::path shard = index.parent_path() / name;
      const Hdf5Reader& file = open(shard);
      for (const std::string& dataset : file.datasets()) {
        if (!datasets_.insert(dataset).second) reject("{} is in another shard too", dataset);
        places_[dataset] = {shard, file.shape(dataset)};
      }
    });
  }
}

const Hdf5Reader& ShardedWeights::open(const std::filesystem::path& shard) const {
  if (!reader_ || shard != open_shard_) {
    data::nonempty_file_size(shard);
    reader_.emplace(shard);
    open_shard_ = shard;
  }
  return *reader_;
}

Array ShardedWeights::read(const std::string& dataset, DType dtype) const {
  const std::filesystem::path& shard = places_.at(dataset).shard;
  return with_context(shard.filename().string(), [&] { return open(shard).read(dataset, dtype); });
}

}  // namespace kerata::formats
