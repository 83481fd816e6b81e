#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "data/zip.h"
#include "formats/hdf5/reader.h"
#include "kerata/config.h"

namespace kerata::formats {

// A .keras file is a zip archive of these.
inline constexpr const char* kMetadataEntry = "metadata.json";
inline constexpr const char* kConfigEntry = "config.json";
inline constexpr const char* kWeightsEntry = "model.weights.h5";

// A .keras file to read, or the folder that it unpacks to. The caller adds the file's name to the InputErrors.
class Archive {
 public:
  explicit Archive(const std::filesystem::path& path);

  Config metadata() const { return json(kMetadataEntry); }
  Config config() const { return json(kConfigEntry); }
  // A file of the model, unless it lacks that one. It has the limit of JSON.
  std::optional<std::string> text(const std::string& entry) const;

  // Unpacks the weights to a temporary file, so that memory never holds them twice. The file is gone with the reader.
  // The model's count of parameters bounds its size.
  Hdf5Reader weights(std::int64_t parameters) const;

 private:
  Config json(const std::string& entry) const;

  std::string read(const std::string& entry) const;
  bool has(const std::string& entry) const;
  std::uint64_t size(const std::string& entry) const;

  std::filesystem::path path_;
  std::optional<data::ZipReader> zip_;  // Empty for a folder.
};

// Throws if the text is past the limit of its size.
void check_json_size(std::uint64_t bytes);

}  // namespace kerata::formats
