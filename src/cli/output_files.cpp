#include "cli/output_files.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <optional>
#include <set>

#include "cli/data_names.h"
#include "cli/new_model.h"
#include "cli/output.h"
#include "kerata/io.h"
#include "kerata/mpi.h"
#include "kerata/tfrecord.h"

namespace kerata::cli {
namespace {

bool are_one_file(const std::filesystem::path& a, const std::filesystem::path& b) {
  std::error_code ignored;
  return std::filesystem::equivalent(a, b, ignored);
}

// No reader of a folder opens these, so an earlier result in a folder of data may be replaced.
bool is_only_ever_written(const std::filesystem::path& file) {
  return file.extension() == ".csv" || file.extension() == ".keras" || file.extension() == ".svg";
}

std::optional<std::filesystem::path> find_in_folder(const std::filesystem::path& folder,
                                                    const std::filesystem::path& output,
                                                    std::set<std::filesystem::path>& visited) {
  std::error_code ignored;
  if (!visited.insert(std::filesystem::canonical(folder, ignored)).second) return std::nullopt;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (entry.is_directory(ignored)) {
      if (auto found = find_in_folder(entry.path(), output, visited)) return found;
    } else if (!is_only_ever_written(entry.path()) && are_one_file(entry.path(), output)) {
      return entry.path();
    }
  }
  return std::nullopt;
}

// The file that `output` is, among those that `input` stands for.
std::optional<std::filesystem::path> find_in_input(const std::string& input, const std::filesystem::path& output) {
  std::error_code ignored;
  if (is_data_set_name(input)) return std::nullopt;
  if (std::filesystem::is_directory(input, ignored)) {
    std::set<std::filesystem::path> visited;
    return find_in_folder(input, output, visited);
  }
  const bool is_pattern = !std::filesystem::exists(input, ignored) && input.find_first_of("*?[") != std::string::npos;
  for (const std::filesystem::path& file : is_pattern ? list_files(input) : std::vector<std::filesystem::path>{input}) {
    if (are_one_file(file, output)) return file;
  }
  return std::nullopt;
}

// Where a write lands, even through a link to a file that is not there yet.
std::filesystem::path landing_place(std::filesystem::path path) {
  constexpr int kMostLinks = 40;
  std::error_code ignored;
  for (int links = 0; links < kMostLinks && std::filesystem::is_symlink(path, ignored); ++links) {
    path = path.parent_path() / std::filesystem::read_symlink(path);
  }
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path), ignored);
}

// An empty file holds the name, so that two runs at once cannot choose the same.
std::filesystem::path claim_new_name(const std::filesystem::path& folder, const std::string& name_or_path) {
  const std::string stem = is_new_model(name_or_path) ? name_or_path.substr(0, name_or_path.find(':'))
                                                      : std::filesystem::path(name_or_path).stem().string();
  for (int number = 1;; ++number) {
    std::filesystem::path path =
        folder / fmt::format("{}-trained{}.keras", stem, number == 1 ? "" : fmt::format("-{}", number));
    if (const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666); descriptor >= 0) {
      close(descriptor);
      return path;
    }
    if (errno != EEXIST) {
      throw Error(fmt::format("cannot write {}: {}", path.string(), std::generic_category().message(errno)));
    }
  }
}

std::filesystem::path save_in(const std::filesystem::path& folder, const Model& model,
                              const std::string& name_or_path) {
  std::filesystem::path path = claim_new_name(folder, name_or_path);
  try {
    model.save(path);
  } catch (...) {
    unlink(path.c_str());
    throw;
  }
  return path;
}

}  // namespace

void OutputFiles::check(std::string_view flag, const std::filesystem::path& path,
                        const std::vector<std::string>& extensions) {
  if (path.empty()) return;
  if (std::ranges::find(extensions, path.extension().string()) == extensions.end()) {
    reject("{} must end in {}, but is {}", flag, fmt::join(extensions, " or "), path.string());
  }
  if (mpi::rank() != 0) return;
  if (std::error_code ignored; std::filesystem::exists(path, ignored)) {
    for (const std::string& input : inputs_) {
      if (const auto found = find_in_input(input, path)) {
        reject("{} {} would replace the input {}; name another file", flag, path.string(), found->string());
      }
    }
  }
  for (const std::filesystem::path& earlier : outputs_) {
    if (landing_place(earlier) == landing_place(path)) {
      reject("{} {} would replace the output {}; name another file", flag, path.string(), earlier.string());
    }
  }
  check_writable(path);
  outputs_.push_back(path);
}

std::filesystem::path save_under_new_name(const Model& model, const std::string& name_or_path) {
  try {
    return save_in("", model, name_or_path);
  } catch (const Error& error) {
    warn("{}", error.what());
    return save_in_temporary_folder(model, name_or_path);
  }
}

std::filesystem::path save_in_temporary_folder(const Model& model, const std::string& name_or_path) {
  std::string folder = std::filesystem::temp_directory_path() / "kerata-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) {
    throw Error(fmt::format("cannot make {}: {}", folder, std::generic_category().message(errno)));
  }
  try {
    return save_in(folder, model, name_or_path);
  } catch (...) {
    rmdir(folder.c_str());
    throw;
  }
}

}  // namespace kerata::cli
