#include "jobs/variables.h"

#include <algorithm>
#include <cctype>
#include <sstream>
#include <utility>
#include <vector>

#include "core/format.h"

namespace kerata::jobs {
namespace {

constexpr const char* kHiddenValue = "...";
constexpr std::size_t kShortestSecret = 8;

// The places of the words NAME=VALUE in `env OPTION... NAME=VALUE... PROGRAM`.
struct Assignments {
  std::size_t begin = 0;
  std::size_t end = 0;
};

bool takes_next_word(const std::string& option) {
  if (option.starts_with("--")) return option == "--unset" || option == "--chdir" || option == "--argv0";
  return option.find_first_of("uCa") == option.size() - 1;
}

// Like a shell's script, the line after -S is the user's own text, and may hold the program too.
bool splits_a_line(const std::string& option) {
  if (option.starts_with("--")) return option.starts_with("--split-string");
  return option.find('S') < option.find_first_of("uCa");
}

Assignments assignments_in(const Words& command, std::size_t env = 0) {
  if (env >= command.size() || std::filesystem::path(command[env]).filename() != "env") return {};
  std::size_t begin = env + 1;
  while (begin < command.size() && command[begin].starts_with('-')) {
    if (splits_a_line(command[begin])) return {};
    begin += takes_next_word(command[begin]) ? 2 : 1;
  }
  begin = std::min(begin, command.size());
  std::size_t end = begin;
  while (end < command.size() && command[end].find('=') != std::string::npos) ++end;
  return {begin, end};
}

std::pair<std::string, std::string> name_and_value(const std::string& assignment) {
  const std::size_t sign = assignment.find('=');
  return {assignment.substr(0, sign), assignment.substr(sign + 1)};
}

bool is_variable_name(const std::string& name) {
  const auto is_in_names = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return !name.empty() && std::isdigit(static_cast<unsigned char>(name.front())) == 0 &&
         std::ranges::all_of(name, is_in_names);
}

// Only a leading `env` can be given its values in secret: another program may not pass the environment on.
void check_no_other_assignments(const Words& command) {
  const auto check = [](const std::string& word, std::string_view place) {
    const std::string name = name_and_value(word).first;
    if (name == word || !is_variable_name(name)) return;
    reject("the command sets {0} {1}; give it as --env {0} or --env {0}=VALUE, before the --", name, place);
  };
  check(command.front(), "as a shell would, but no shell reads it");
  for (std::size_t env = std::max<std::size_t>(assignments_in(command).end, 1); env < command.size(); ++env) {
    const auto [begin, end] = assignments_in(command, env);
    if (begin < end && end < command.size()) check(command[begin], "in a later `env`, where others could read it");
  }
}

std::string replace_all(std::string_view text, std::string_view old, std::string_view replacement) {
  std::string result;
  for (std::size_t at = 0; (at = text.find(old)) != std::string_view::npos; text.remove_prefix(at + old.size())) {
    result.append(text.substr(0, at)).append(replacement);
  }
  return result.append(text);
}

std::string quoted_for_env(const std::string& name) {
  return "'" + replace_all(replace_all(name, "\\", "\\\\"), "'", "\\'") + "'";
}

}  // namespace

void check_variables(const Request& request) {
  check_no_other_assignments(request.command);
  for (const auto& [name, value] : request.variables) {
    if (!is_variable_name(name)) {
      reject("a variable's name is of letters, digits and _, with no digit first, but one is {:?}",
             name.substr(0, name.find('=')));
    }
    if (value.find('\0') != std::string::npos) reject("the variable {} holds a zero byte", name);
  }
}

Words command_after_env(const Request& request) {
  return {request.command.begin() + assignments_in(request.command).end, request.command.end()};
}

// `env` still does the setting, with all its options: -S has it take each value from a variable, which it then drops.
Launch launch_of(const Request& request) {
  const Words& command = request.command;
  const auto [begin, end] = assignments_in(command);
  if (begin == end) return {request.variables, command};

  Launch launch{request.variables, {command.front()}};
  for (std::size_t i = 1; i < begin; ++i) {
    if (command[i] != "--") launch.command.push_back(command[i] == "-" ? "-i" : command[i]);  // Both end the options.
  }
  Words settings;
  for (std::size_t i = begin; i < end; ++i) {
    const auto [name, value] = name_and_value(command[i]);
    const std::string carrier = fmt::format("KERATA_VALUE_{}", i);
    launch.variables[carrier] = value;
    launch.command.push_back("--unset=" + carrier);
    settings.push_back(fmt::format("{}=${{{}}}", quoted_for_env(name), carrier));
  }
  launch.command = launch.command + Words{"-S", join(settings, " ")} + command_after_env(request);
  return launch;
}

Request without_values(Request request) {
  for (auto& [name, value] : request.variables) value = kHiddenValue;
  const auto [begin, end] = assignments_in(request.command);
  for (std::size_t i = begin; i < end; ++i) {
    request.command[i] = name_and_value(request.command[i]).first + "=" + kHiddenValue;
  }
  return request;
}

std::string without_values(std::string_view log, const Request& request) {
  std::vector<std::pair<std::string, std::string>> variables(request.variables.begin(), request.variables.end());
  const auto [begin, end] = assignments_in(request.command);
  for (std::size_t i = begin; i < end; ++i) variables.push_back(name_and_value(request.command[i]));

  // The log comes in pieces of whole lines, so a value is looked for line by line. One may hold another.
  std::multimap<std::size_t, std::pair<std::string, std::string>, std::greater<>> longest_first;
  for (const auto& [name, value] : variables) {
    std::istringstream lines(replace_all(value, "\r", "\n"));
    for (std::string line; std::getline(lines, line);) {
      if (line.size() >= kShortestSecret) longest_first.insert({line.size(), {line, "${" + name + "}"}});
    }
  }
  std::string text(log);
  for (const auto& [size, secret] : longest_first) text = replace_all(text, secret.first, secret.second);
  return text;
}

}  // namespace kerata::jobs
