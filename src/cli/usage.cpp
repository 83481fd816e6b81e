#include "cli/usage.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "cli/flags.h"
#include "cli/output.h"

namespace kerata::cli {
namespace {

std::string letters_of(std::string flag) {
  std::erase_if(flag, [](char letter) { return letter == '-' || letter == '_'; });
  return flag;
}

// 2 for the name's start or initials, such as "epoch" and "lr"; 1 for the name with letters missing; else 0.
int likeness(const std::string& typed, const std::string& name) {
  if (typed.empty() || !name.starts_with(typed.front())) return 0;
  std::string initials;
  for (const std::string& word : CLI::detail::split(name, '-')) initials += word.front();
  if (typed == initials || letters_of(name).starts_with(typed)) return 2;
  std::size_t found = 0;
  for (const char letter : name) found += found < typed.size() && typed[found] == letter ? 1 : 0;
  return found == typed.size() ? 1 : 0;
}

// Empty unless the first unknown flag is close to some of the command's own.
std::string guess_at_flag(const CLI::App& command) {
  const std::vector<std::string> rest = command.remaining();
  const auto flag = std::ranges::find_if(rest, [](const std::string& word) { return word.starts_with('-'); });
  if (flag == rest.end()) return "";
  const std::string typed = flag->substr(0, flag->find('='));
  std::map<int, std::vector<std::string>> guesses;  // By their likeness.
  for (const CLI::Option* option : options_with_groups(command)) {
    if (option->get_group().empty()) continue;  // The help hides it too.
    for (const std::string& name : option->get_lnames()) {
      if (const int score = likeness(letters_of(typed), name); score > 0) guesses[score].push_back("--" + name);
    }
  }
  return guesses.empty() ? ""
                         : fmt::format("\nIs {} meant to be {}?", typed, fmt::join(guesses.rbegin()->second, " or "));
}

[[noreturn]] void reject_usage(const CLI::App& program, const CLI::ParseError& error) {
  const CLI::App* command = &program;
  std::string path = program.get_name();
  while (!command->get_subcommands().empty() && !command->get_subcommands().front()->get_name().empty()) {
    command = command->get_subcommands().front();
    path += ' ' + command->get_name();
  }
  std::vector<std::string> names;
  for (const CLI::App* inner : command->get_subcommands({})) {
    if (!inner->get_name().empty()) names.push_back(inner->get_name());
  }
  if (names.empty()) reject("{}{}\nSee {} --help.", error.what(), guess_at_flag(*command), path);
  const std::vector<std::string> rest = command->remaining();
  reject("{}; the commands are {}\nSee {} --help.",
         rest.empty() ? "no command was given" : fmt::format("unknown command \"{}\"", rest.front()),
         fmt::join(names, ", "), path);
}

}  // namespace

void parse_and_run(CLI::App& program, std::vector<std::string> arguments) {
  if (!arguments.empty() && arguments.front() == "help") {
    arguments.erase(arguments.begin());
    arguments.emplace_back("--help");
  }
  std::ranges::reverse(arguments);  // CLI11 takes them from the back.
  try {
    program.parse(arguments);
  } catch (const CLI::Success& help_or_version) {
    program.exit(help_or_version);
  } catch (const CLI::ParseError& error) {
    reject_usage(program, error);
  }
}

}  // namespace kerata::cli
