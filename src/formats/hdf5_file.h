#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "kerata/array.h"

namespace HighFive {
class File;
}

namespace kerata::formats {

// An HDF5 file to read. It reaches only what the file itself holds: no soft or external link, no external storage, and
// no filter that needs a plugin. Paths have no leading slash, and the root is "". The caller adds the file's name to
// the InputErrors.
class Hdf5Reader {
 public:
  explicit Hdf5Reader(const std::filesystem::path& path);

  const std::set<std::string>& datasets() const { return datasets_; }
  bool has_group(const std::string& path) const { return groups_.contains(path); }

  Shape shape(const std::string& dataset) const;
  // As float32, or as int32.
  Array read(const std::string& dataset, DType dtype) const;
  // An attribute that holds a string or a list of them, if the group has it.
  std::optional<std::vector<std::string>> strings(const std::string& group, const std::string& attribute) const;

 private:
  std::shared_ptr<HighFive::File> file_;
  std::set<std::string> groups_{""};
  std::set<std::string> datasets_;
};

// A new HDF5 file. Equal contents give equal bytes. Its Errors say why; the caller adds the file's name.
class Hdf5Writer {
 public:
  explicit Hdf5Writer(const std::filesystem::path& path);

  // Makes the groups above it too.
  void add_group(const std::string& path);
  // `values` is float32 or int32.
  void add(const std::string& path, const Array& values);
  // Until this returns, the file may be incomplete.
  void finish();

 private:
  std::shared_ptr<HighFive::File> file_;
  std::set<std::string> groups_;
};

}  // namespace kerata::formats
