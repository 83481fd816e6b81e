#pragma once

#include <CLI/CLI.hpp>
#include <memory>
#include <string>

namespace kerata::cli {

// Adds a subcommand. `Command` holds its flags, declares them in `declare(CLI::App&)`, and does its work in `run()`.
template <class Command>
void add_command(CLI::App& program, const std::string& name, const std::string& description) {
  const auto command = std::make_shared<Command>();
  CLI::App* parser = program.add_subcommand(name, description);
  command->declare(*parser);
  parser->callback([command] { command->run(); });
}

void add_train(CLI::App& program);
void add_evaluate(CLI::App& program);
void add_predict(CLI::App& program);
void add_summary(CLI::App& program);
void add_devices(CLI::App& program);
void add_bench(CLI::App& program);
void add_compile(CLI::App& program);

}  // namespace kerata::cli
