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

// No reader of a folder takes these for data, so an earlier result in a folder of data may be replaced.
bool is_only_ever_written(const std::filesystem::path& file) {
  if (file.extension() == ".npy") return !holds_arrays(file.parent_path());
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
    } else if (are_one_file(entry.path(), output) && !is_only_ever_written(entry.path())) {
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

// Whether the next command would take the file for an array of the data in the folder `input`.
bool would_join_data(const std::string& input, const std::filesystem::path& output) {
  if (output.extension() != ".npy" || is_data_set_name(input)) return false;
  const std::filesystem::path folder = std::filesystem::absolute(output).parent_path();
  if (are_one_file(folder, input)) return holds_arrays(input) || names_inputs(output);
  return are_one_file(folder / "..", input) && holds_arrays(input) &&
         datasets::part_in_name(folder.filename().string());
}

std::string model_stem(const std::string& name_or_path) {
  return is_new_model(name_or_path) ? name_or_path.substr(0, name_or_path.find(':'))
                                    : std::filesystem::path(name_or_path).stem().string();
}

// An empty file holds the name, so that two runs at once cannot choose the same.
std::filesystem::path claim_new_name(const std::filesystem::path& folder, const std::string& stem) {
  for (int number = 1;; ++number) {
    std::filesystem::path path =
        folder / fmt::format("{}{}.keras", stem, number == 1 ? "" : fmt::format("-{}", number));
    if (const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666); descriptor >= 0) {
      close(descriptor);
      return path;
    }
    if (errno != EEXIST) {
      throw Error(fmt::format("cannot write {}: {}", path.string(), std::generic_category().message(errno)));
    }
  }
}

std::filesystem::path save_in(const std::filesystem::path& folder, const Model& model, const std::string& stem) {
  std::filesystem::path path = claim_new_name(folder, stem);
  try {
    model.save(path);
  } catch (...) {
    unlink(path.c_str());
    throw;
  }
  return path;
}

// What follows the name of the file, which is not there any more.
std::string cause_of(const Error& error) {
  const std::string message = error.what();
  const std::size_t colon = message.find(": ", message.find(".keras"));
  return colon == message.npos ? message : message.substr(colon + 2);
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
  for (const std::string& input : inputs_) {
    if (would_join_data(input, path)) {
      reject("{} {} would become a part of the data in {}; put it elsewhere, or write a .csv", flag, path.string(),
             input);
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

std::string name_for_result(const std::string& name_or_path, std::string_view state) {
  return fmt::format("{}-{}", model_stem(name_or_path), state);
}

std::filesystem::path save_under_new_name(const Model& model, const std::string& stem) {
  try {
    return save_in("", model, stem);
  } catch (const Error& error) {
    warn("the model cannot be saved in the current folder: {}", cause_of(error));
    return save_in_temporary_folder(model, stem);
  }
}

std::filesystem::path save_in_temporary_folder(const Model& model, const std::string& stem) {
  std::string folder;
  const auto lost = [](const std::string& cause) {
    return Error("the trained model is lost, since it cannot be saved in the temporary folder (TMPDIR) either: " +
                 cause);
  };
  try {
    folder = std::filesystem::temp_directory_path() / "kerata-XXXXXX";
    if (mkdtemp(folder.data()) == nullptr) throw std::system_error(errno, std::generic_category());
    return save_in(folder, model, stem);
  } catch (const std::system_error& error) {
    throw lost(error.code().message());
  } catch (const Error& error) {
    rmdir(folder.c_str());
    throw lost(cause_of(error));
  }
}

}  // namespace kerata::cli
