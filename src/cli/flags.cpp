#include "cli/flags.h"

#include <algorithm>
#include <charconv>
#include <ranges>

#include "cli/output.h"

namespace kerata::cli {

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

std::vector<std::int64_t> whole_numbers(std::string_view text, char separator, std::string_view what) {
  std::vector<std::int64_t> numbers;
  for (const auto part : std::views::split(text, separator)) {
    std::string number(part.begin(), part.end());
    if (const std::string error = whole_number(1)(number); !error.empty()) reject("{}: {}", what, error);
    numbers.push_back(std::stoll(number));
  }
  return numbers;
}

CLI::Option* add_file(CLI::App& parser, const std::string& name, std::string& path, const std::string& help) {
  const auto named = [](const std::string& text) -> std::string { return text.empty() ? "the name is empty" : ""; };
  return parser.add_option(name, path, help)->type_name("FILE")->check(named);
}

void add_batch_size_flag(CLI::App& parser, std::optional<std::int64_t>& batch_size) {
  add_count(parser, "--batch-size", batch_size, "The global batch (default: the reference model's, or 32)");
}

void add_json_flag(CLI::App& parser, bool& json) { parser.add_flag("--json", json, "Print one JSON object"); }

// CLI11 keeps a group of options as a subcommand with no name.
std::vector<const CLI::Option*> options_with_groups(const CLI::App& command) {
  std::vector<const CLI::Option*> options = command.get_options();
  for (const CLI::App* group : command.get_subcommands({})) {
    if (group->get_name().empty()) std::ranges::copy(group->get_options(), std::back_inserter(options));
  }
  return options;
}

}  // namespace kerata::cli
