#include "data/npz.h"

#include "core/format.h"
#include "data/npy.h"
#include "kerata/io.h"

namespace kerata {
namespace {

constexpr std::string_view kNpySuffix = ".npy";

}  // namespace

std::vector<std::string> data::npz_names(const ZipReader& archive) {
  std::vector<std::string> names;
  for (const std::string& entry : archive.names()) {
    if (entry.ends_with(kNpySuffix)) names.push_back(entry.substr(0, entry.size() - kNpySuffix.size()));
  }
  return names;
}

Array data::read_npz_array(const ZipReader& archive, const std::string& name) {
  return with_context("array " + name, [&] { return read_npy(*archive.open(name + std::string(kNpySuffix))); });
}

std::map<std::string, Array> load_npz(const std::filesystem::path& path) {
  return with_context("cannot read " + path.string(), [&] {
    const data::ZipReader archive(path);
    std::map<std::string, Array> arrays;
    for (const std::string& name : npz_names(archive)) arrays[name] = read_npz_array(archive, name);
    if (arrays.empty() && !archive.names().empty()) reject("it is a zip archive, but holds no .npy arrays");
    return arrays;
  });
}

void save_npz(const std::filesystem::path& path, const std::map<std::string, Array>& arrays) {
  data::ZipWriter archive(path);
  for (const auto& [name, array] : arrays) archive.add(name + std::string(kNpySuffix), data::encode_npy(array));
  archive.commit();
}

}  // namespace kerata
