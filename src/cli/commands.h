#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <map>
#include <memory>
#include <string>

namespace kerata::cli {

// Adds a subcommand. `Command` holds its flags, declares them in `declare(CLI::App&)`, and does its work in `run()`.
template <class Command>
void add_command(CLI::App& parent, const std::string& name, const std::string& description) {
  const auto command = std::make_shared<Command>();
  CLI::App* parser = parent.add_subcommand(name, description);
  command->declare(*parser);
  parser->callback([command] { command->run(); });
}

// What adds each of the program's subcommands, by its place in the help.
inline std::map<int, std::function<void(CLI::App&)>>& subcommands() {
  static std::map<int, std::function<void(CLI::App&)>> all;
  return all;
}

// A constant of this type, in a subcommand's own file, makes it known to the program.
template <class Command>
struct Subcommand {
  Subcommand(int place, const char* name, const char* description) {
    subcommands()[place] = [=](CLI::App& program) { add_command<Command>(program, name, description); };
  }
};

}  // namespace kerata::cli
