#include "cli/flags.h"

#include <fmt/ranges.h>

#include <charconv>

#include "cli/image_flags.h"
#include "cli/output.h"
#include "cli/table_flags.h"
#include "kerata/seed.h"

namespace kerata::cli {
namespace {

bool is_reference_name(const std::string& name) { return std::ranges::count(reference_model_names(), name) > 0; }

}  // namespace

CLI::Validator whole_number(std::int64_t least) {
  const auto check = [least](std::string& text) -> std::string {
    std::int32_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size() || value < least) {
      return fmt::format("expected a whole number from {} to {}, found \"{}\"", least, INT32_MAX, text);
    }
    text = std::to_string(value);  // CLI11 would read a leading zero as octal.
    return "";
  };
  return {check, ""};
}

CLI::Option* add_file(CLI::App& parser, const std::string& name, std::string& path, const std::string& help) {
  const auto named = [](const std::string& text) -> std::string { return text.empty() ? "the name is empty" : ""; };
  return parser.add_option(name, path, help)->type_name("FILE")->check(named);
}

void add_model_argument(CLI::App& parser, std::string& model) {
  const std::string help =
      fmt::format("{}; dense:64,32 for a table; conv:32,64 for images; or a .keras, .h5 or .json file",
                  fmt::join(reference_model_names(), ", "));
  parser.add_option("MODEL", model, help)->type_name("")->required();
}

void add_json_flag(CLI::App& parser, bool& json) { parser.add_flag("--json", json, "Print one JSON object"); }

void add_precision_flag(CLI::App& parser, std::string& precision) {
  parser.add_option("--precision", precision, "Of matrix products; weights stay float32")
      ->type_name("f32|bf16")
      ->check(CLI::IsMember({"f32", "bf16"}).description(""));
}

void apply_precision(const std::string& precision, Model& model) {
  if (!precision.empty()) model.set_precision(precision == "bf16" ? Precision::BF16 : Precision::F32);
}

void ComputeFlags::declare(CLI::App& parser) {
  parser.add_option("--device", device, "auto (the default), cpu, xla-cpu, gpu or tpu")->type_name("NAME");
  declare_all_but_device(parser);
}

void ComputeFlags::declare_all_but_device(CLI::App& parser) {
  add_count(parser, "--replicas", replicas, "How many devices share each batch (default: all)");
  add_count(parser, "--threads", threads, "Threads of the cpu device (default: one a core)");
  add_precision_flag(parser, precision);
  parser.add_option("--seed", seed, "Of the initial weights, dropout and shuffling (default: 0)")->type_name("N");
}

ReferenceModel ComputeFlags::open(const std::string& model) const {
  return open_with([&] { return open_model(model); });
}

ReferenceModel ComputeFlags::open_with(const std::function<ReferenceModel()>& make) const {
  if (threads > 0) set_num_threads(threads);
  const Strategy strategy(ClusterResolver(device), replicas);
  const auto scope = strategy.scope();
  set_random_seed(seed);
  ReferenceModel opened = make();
  apply_precision(precision, opened.model);
  return opened;
}

void check_model_exists(const std::string& name_or_path) {
  if (is_conv_name(name_or_path)) {
    reject("{} takes its shape from a folder of images; train it with --output FILE.keras, and name that file here",
           name_or_path);
  }
  if (is_dense_name(name_or_path)) {
    reject("{} takes its shape from a table; train it with --output FILE.keras, and name that file here", name_or_path);
  }
  std::error_code ignored;
  if (is_reference_name(name_or_path) || std::filesystem::exists(name_or_path, ignored)) return;
  reject("there is no model or file \"{}\": expected {}, dense:64,32 for a table, or a .keras, .h5 or .json file",
         name_or_path, fmt::join(reference_model_names(), ", "));
}

ReferenceModel open_model(const std::string& name_or_path) {
  check_model_exists(name_or_path);
  if (is_reference_name(name_or_path)) return reference_model(name_or_path);
  return {.model = load_model(name_or_path), .epochs = 1, .validates = true};
}

void warn_if_untrained(const std::string& name_or_path) {
  if (is_reference_name(name_or_path) || name_or_path.ends_with(".json")) {
    warn("{} has random weights; train it with --output FILE.keras, and name that file here", name_or_path);
  }
}

}  // namespace kerata::cli
