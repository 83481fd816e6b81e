#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "kerata/model.h"

namespace kerata::cli {

// Checks a command's outputs before any work starts.
class OutputFiles {
 public:
  // All that the command reads, as it was named: models, DATA and a folder of checkpoints.
  explicit OutputFiles(std::vector<std::string> inputs) : inputs_(std::move(inputs)) {}

  // Throws unless the file, if one is named, ends in one of `extensions`, can be written, and is by no path or link
  // an input or an earlier output, nor would be read as data next time.
  void check(std::string_view flag, const std::filesystem::path& path, const std::vector<std::string>& extensions);

 private:
  std::vector<std::string> inputs_;
  std::vector<std::filesystem::path> outputs_;
};

// Such as "mlp-trained", for the MODEL mlp and the state "trained".
std::string name_for_result(const std::string& name_or_path, std::string_view state);

// Both save under a name that no file has, such as mlp-trained-2.keras for the stem mlp-trained, and give that. The
// first does so in the current folder if it can, and the second in a new, private folder in the temporary one.
std::filesystem::path save_under_new_name(const Model& model, const std::string& stem);
std::filesystem::path save_in_temporary_folder(const Model& model, const std::string& stem);

}  // namespace kerata::cli
