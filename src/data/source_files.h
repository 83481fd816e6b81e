#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace kerata::data {

// The files that a stream reads.
class SourceFiles {
 public:
  explicit SourceFiles(std::vector<std::filesystem::path> paths) : paths_(std::move(paths)) {}

  const std::vector<std::filesystem::path>& paths() const { return paths_; }
  // Reads each file whole, and gives its checksum, size and name. A copy in another folder gives the same.
  std::vector<std::string> checksums() const;

 private:
  std::vector<std::filesystem::path> paths_;
};

}  // namespace kerata::data
