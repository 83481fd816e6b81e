#include "cli/model_argument.h"

#include <fmt/ranges.h>

#include "cli/new_model.h"
#include "cli/output.h"
#include "kerata/pretrained.h"

namespace kerata::cli {
namespace {

std::string kinds_of_model() {
  return fmt::format(
      "{}; dense:64,32 or conv:32,64, made to fit the data; hf://ORG/NAME; or a .keras, .h5 or .json file",
      fmt::join(reference_model_names(), ", "));
}

}  // namespace

void add_model_argument(CLI::App& parser, std::string& model) {
  parser.add_option("MODEL", model, kinds_of_model())->type_name("")->required();
}

bool is_reference_name(const std::string& name) { return std::ranges::count(reference_model_names(), name) > 0; }

void check_model_exists(const std::string& name_or_path) {
  if (is_new_model(name_or_path)) {
    reject("{} takes its shape from the data; train it with --output FILE.keras, and name that file here",
           name_or_path);
  }
  if (is_reference_name(name_or_path) || is_pretrained(name_or_path)) return;
  std::error_code ignored;
  const auto is_checkpoint = [](const std::filesystem::path& file) { return file.extension() == ".ckpt"; };
  if (std::ranges::any_of(std::filesystem::directory_iterator(name_or_path, ignored), is_checkpoint)) {
    reject(
        "{} holds checkpoints, which only the run that wrote them reads; repeat its `kerata train` command with "
        "--output "
        "FILE.keras, and name that file here",
        name_or_path);
  }
  if (std::filesystem::exists(name_or_path, ignored)) return;
  reject("there is no model or file \"{}\": expected {}", name_or_path, kinds_of_model());
}

ReferenceModel open_model(const std::string& name_or_path) {
  check_model_exists(name_or_path);
  if (is_reference_name(name_or_path)) return reference_model(name_or_path);
  ReferenceModel opened{.model = load_model(name_or_path), .epochs = 1, .validates = true};
  if (const Variables states = opened.model.states(); !states.empty()) opened.batch_size = states[0].shape()[0];
  return opened;
}

void warn_if_untrained(const std::string& name_or_path) {
  if (is_reference_name(name_or_path) || name_or_path.ends_with(".json")) {
    warn("{} has random weights; train it with --output FILE.keras, and name that file here", name_or_path);
  }
}

}  // namespace kerata::cli
