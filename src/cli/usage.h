#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

namespace kerata::cli {

// Runs the command that `arguments` name, or prints the help that they ask for. Bad usage throws an InputError.
void parse_and_run(CLI::App& program, std::vector<std::string> arguments);

}  // namespace kerata::cli
