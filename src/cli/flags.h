#pragma once

#include <CLI/CLI.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kerata::cli {

// Accepts whole numbers from `least` up to 2^31 - 1.
CLI::Validator whole_number(std::int64_t least);
// The numbers, each at least 1, in a text such as "64,32". `what` starts the error.
std::vector<std::int64_t> whole_numbers(std::string_view text, char separator, std::string_view what);

template <class Count>
CLI::Option* add_count(CLI::App& parser, const std::string& name, Count& count, const std::string& help,
                       std::int64_t least = 1) {
  return parser.add_option(name, count, help)->type_name("N")->transform(whole_number(least));
}

CLI::Option* add_file(CLI::App& parser, const std::string& name, std::string& path, const std::string& help);
void add_batch_size_flag(CLI::App& parser, std::optional<std::int64_t>& batch_size);
void add_json_flag(CLI::App& parser, bool& json);

// A command's options, with those of its groups.
std::vector<const CLI::Option*> options_with_groups(const CLI::App& command);

}  // namespace kerata::cli
