#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "formats/hdf5/sandbox.h"
#include "formats/weight_store.h"
#include "kerata/array.h"

namespace kerata::formats {

// An HDF5 file to read, in the thread that opened it. It reaches only what the file itself holds: no soft or external
// link, no external storage, and no filter that needs a plugin. Paths have no leading slash, and the root is "".
// Whatever damage does to HDF5 ends in an InputError, to which the caller adds the file's name.
class Hdf5Reader : public WeightStore {
 public:
  // The file is open from here on, and may lose its name.
  explicit Hdf5Reader(const std::filesystem::path& path);

  const std::set<std::string>& datasets() const override { return datasets_; }
  bool has_group(const std::string& path) const { return groups_.contains(path); }

  Shape shape(const std::string& dataset) const override;
  // As float32, or as int32.
  Array read(const std::string& dataset, DType dtype) const override;
  // An attribute that holds a string or a list of them, if the group has it.
  std::optional<std::vector<std::string>> strings(const std::string& group, const std::string& attribute) const;

 private:
  // `what` is the part of the file that errors name. `bytes` gets what follows the answer's texts.
  std::vector<std::string> ask(std::string_view what, const std::vector<std::string>& request,
                               std::span<std::byte> bytes = {}) const;

  std::unique_ptr<Sandbox> sandbox_;
  std::set<std::string> groups_{""};
  std::set<std::string> datasets_;
};

}  // namespace kerata::formats
