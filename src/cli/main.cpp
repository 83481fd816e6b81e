#include <fmt/ranges.h>

#include <iostream>
#include <new>

#include "cli/commands.h"
#include "cli/output.h"
#include "kerata/version.h"

namespace kerata::cli {
namespace {

enum ExitCode { kDone = 0, kFailed = 1, kBadInput = 2 };

int report(ExitCode code, const char* message) {
  std::cerr << "error: " << message << '\n';
  return code;
}

[[noreturn]] void reject_usage(const CLI::App& program, const CLI::ParseError& error) {
  if (const auto chosen = program.get_subcommands(); !chosen.empty()) {
    reject("{}\nSee kerata {} --help.", error.what(), chosen.front()->get_name());
  }
  std::vector<std::string> names;
  for (const CLI::App* command : program.get_subcommands({})) names.push_back(command->get_name());
  const std::vector<std::string> rest = program.remaining();
  reject("{}; the commands are {}\nSee kerata --help.",
         rest.empty() ? "no command was given" : fmt::format("unknown command \"{}\"", rest.front()),
         fmt::join(names, ", "));
}

void run_program(int argc, char** argv) {
  CLI::App program("Trains and runs Keras models on a CPU, a GPU or a TPU.", "kerata");
  program.set_version_flag("--version", fmt::format("kerata {}", version()), "Print the version and exit");
  program.require_subcommand(1);
  for (const auto add : {add_train, add_evaluate, add_predict, add_summary, add_devices, add_bench, add_compile})
    add(program);
  program.footer("To begin: kerata train mlp --data mnist-5k");
  try {
    program.parse(argc, argv);
  } catch (const CLI::Success& help_or_version) {
    program.exit(help_or_version);
  } catch (const CLI::ParseError& error) {
    reject_usage(program, error);
  }
  if (!std::cout.flush()) throw Error("cannot write to standard output");
}

}  // namespace
}  // namespace kerata::cli

int main(int argc, char** argv) {
  using namespace kerata::cli;
  try {
    run_program(argc, argv);
    return kDone;
  } catch (const kerata::InputError& error) {
    return report(kBadInput, error.what());
  } catch (const std::bad_alloc&) {
    return report(kBadInput, "out of memory; try a smaller batch, a smaller model or less data");
  } catch (const std::exception& error) {
    return report(kFailed, error.what());
  }
}
