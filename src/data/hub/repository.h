#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace kerata::data {

inline constexpr std::string_view kHubScheme = "hf://";

// The files of a published model: a folder, or hf://ORG/NAME[@REVISION], fetched into Hugging Face's own cache.
class Repository {
 public:
  explicit Repository(std::string source);

  // Nothing if the repository has no such file. All files come from the commit that the first did.
  std::optional<std::filesystem::path> find(const std::string& file);
  // Whether a file that was not found may yet exist, since the hub was not asked.
  bool may_have(const std::string& file) const;
  // Throws an InputError instead.
  std::filesystem::path require(const std::string& file);

 private:
  std::optional<std::filesystem::path> cached(const std::string& file) const;
  std::optional<std::filesystem::path> fetch(const std::string& file);
  void settle_on(const std::string& commit);

  std::string source_, name_, revision_ = "main", commit_;
  std::filesystem::path folder_;  // Its own, or its part of the cache.
  std::string why_offline_;       // Empty while the hub is asked.
};

}  // namespace kerata::data
