#include "cli/data_names.h"

#include <CLI/CLI.hpp>

#include "kerata/datasets.h"

namespace kerata::cli {

bool names_inputs(const std::filesystem::path& file) {
  if (file.filename().string().find("-ubyte") != std::string::npos) return true;
  if (file.extension() != ".npy") return false;
  const std::string stem = CLI::detail::to_lower(file.stem());
  const bool has_role = stem.starts_with('x') || stem.ends_with('x') ||
                        std::ranges::any_of(std::array{"images", "inputs", "features", "data"},
                                            [&](const char* word) { return stem.find(word) != stem.npos; });
  return stem == "x" || (has_role && datasets::part_in_name(file.stem().string()));
}

bool holds_arrays(const std::filesystem::path& folder) {
  std::error_code ignored;
  return std::ranges::any_of(std::filesystem::directory_iterator(folder, ignored), names_inputs);
}

}  // namespace kerata::cli
