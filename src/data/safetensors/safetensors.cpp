#include "kerata/safetensors.h"
#include <fstream>
#include "core/file.h"
#include "core/format.h"
#include "core/mapped_file.h"
#include "data/byte_source.h"
#include "data/safetensors/file.h"
#include "data/safetensors/shards.h"
#include "kerata/config.h"

namespace kerata {
namespace {

data::NamedArrays load_shard(const std::filesystem::path& path) {
  return with_context(path.string(), [&] {
    const std::uint64_t size = data::nonempty_file_size(path);
    if (const auto mapped = map_file(path, size)) return data::parse_safetensors(mapped, size);
    const auto whole = std::make_shared<std::string>(read_file(path));
    return data::parse_safetensors({whole, reinterpret_cast<const std::byte*>(whole->data())}, whole->size());
  });
}

void save_shard(const std::filesystem::path& path, const data::NamedArrays& arrays) {
  AtomicFile file(path);
  std::ofstream out(file.temporary(), std::ios::binary);
  out << data::safetensors_header(arrays);
  for (const auto& [name, array] : arrays) {
    out.write(reinterpret_cast<const char*>(array.bytes().data()), std::ssize(array.bytes()));
    expect_file_unchanged(array.bytes().data());
  }
  if (!out.flush())
    throw Error(fmt::format("cannot write {}: {}", path.string(), std::generic_category().message(errno)));
  file.commit();
}

}  // namespace

std::set<std::string> data::shards_in(const std::filesystem::path& index) {
  const std::string json = read_file(index);
  return with_context(index.string(), [&] {
    std::set<std::string> files;
    const Config listed = Config::parse(json);
    for (const auto& [array, file] : listed.at("weight_map").as_object()) {
      const std::string& name = file.as_string();
      if (name.find('/') != std::string::npos || !name.ends_with(".safetensors"))
        reject("{} is no .safetensors file beside it", file.dump());
      files.insert(name);
    }
    return files;
  });
}

std::map<std::string, Array> load_safetensors(const std::filesystem::path& path) {
  if (path.extension() != ".json") return load_shard(path);
  data::NamedArrays all;
  for (const std::string& name : data::shards_in(path)) {
    data::NamedArrays shard = load_shard(path.parent_path() / name);
    all.merge(shard);
    if (!shard.empty()) reject("{}: {} is in two of its files", path.string(), shard.begin()->first);
  }
  return all;
}

void save_safetensors(const std::filesystem::path& path, const std::map<std::string, Array>& arrays,
                      const SafetensorsOptions& options) {
  if (!options.max_shard_bytes) return save_shard(path, arrays);
  std::vector<data::NamedArrays> shards(1);
  std::int64_t filled = 0, total = 0;
  for (const auto& [name, array] : arrays) {
    const auto bytes = std::ssize(array.bytes());
    if (filled > 0 && filled + bytes > *options.max_shard_bytes) {
      shards.emplace_back();
      filled = 0;
    }
    shards.back()[name] = array;
    filled += bytes;
    total += bytes;
  }
  Config::Object places;
  for (std::size_t i = 0; i < shards.size(); ++i) {
    const std::string file = fmt::format("{}-{:05}-of-{:05}.safetensors", path.stem().string(), i + 1, shards.size());
    save_shard(path.parent_path() / file, shards[i]);
    for (const auto& [name, array] : shards[i]) places.emplace_back(name, file);
  }
  write_file(
      path.string() + ".index.json",
      Config(Config::Object{{"metadata", Config::Object{{"total_size", total}}}, {"weight_map", places}}).dump());
}

}  // namespace kerata
