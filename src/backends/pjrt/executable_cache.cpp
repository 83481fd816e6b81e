#include "backends/pjrt/executable_cache.h"

#include <algorithm>
#include <cstring>
#include <tuple>
#include <vector>

#include "core/file.h"
#include "core/format.h"
#include "core/random.h"

namespace kerata::backends::pjrt {
namespace {

std::uint64_t hash_bytes(std::string_view bytes) {
  std::uint64_t hash = bytes.size();
  for (std::size_t at = 0; at < bytes.size(); at += sizeof hash) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data() + at, std::min(sizeof word, bytes.size() - at));
    hash = hash_combine(hash, word);
  }
  return hash;
}

// An entry is this line, then the executable. The key is part of the sum, so a renamed entry fails it too.
std::string checksum_line(std::string_view key, std::string_view executable) {
  return fmt::format("{:016x}\n", hash_combine(hash_bytes(key), hash_bytes(executable)));
}

}  // namespace

std::optional<std::string> ExecutableCache::find(std::string_view key) const {
  const std::filesystem::path path = path_of(key);
  std::string entry;
  try {
    entry = read_file(path);
  } catch (const InputError&) {
    return std::nullopt;
  }
  std::string executable = entry.substr(entry.find('\n') + 1);
  if (!entry.starts_with(checksum_line(key, executable))) {
    warn("the cached program {} is damaged, and is compiled again", path.string());
    return std::nullopt;
  }
  std::error_code ignored;
  std::filesystem::last_write_time(path, std::filesystem::file_time_type::clock::now(), ignored);
  return executable;
}

void ExecutableCache::store(std::string_view key, std::string_view executable) {
  try {
    std::filesystem::create_directories(folder_);
    std::call_once(trimmed_, [this] { trim(); });
    write_file(path_of(key), checksum_line(key, executable).append(executable));
  } catch (const std::runtime_error& error) {
    std::call_once(warned_, [&] {
      warn("compiled programs are not cached: {}. Set KERATA_CACHE to a folder that can be written", error.what());
    });
  }
}

std::filesystem::path ExecutableCache::path_of(std::string_view key) const {
  return folder_ / fmt::format("{:016x}.pjrt", hash_bytes(key));
}

void ExecutableCache::trim() const {
  std::vector<std::tuple<std::filesystem::file_time_type, std::uintmax_t, std::filesystem::path>> entries;
  std::error_code error;  // Another process may be trimming too.
  for (const auto& entry : std::filesystem::directory_iterator(folder_, error)) {
    const std::uintmax_t size = entry.file_size(error);
    if (!error && entry.path().extension() == ".pjrt") entries.emplace_back(entry.last_write_time(error), size, entry);
  }
  std::ranges::sort(entries, std::greater());
  std::uintmax_t total = 0;
  for (const auto& [used, size, path] : entries) {
    total += size;
    if (total > capacity_) std::filesystem::remove(path, error);
  }
}

}  // namespace kerata::backends::pjrt
