#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <iostream>
#include <new>

#include "cli/checkpoint_flags.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/usage.h"
#include "kerata/strategy.h"
#include "kerata/version.h"

namespace kerata::cli {
namespace {

enum ExitCode { kDone = 0, kFailed = 1, kBadInput = 2 };

int report(ExitCode code, const char* message) {
  // An error that all ranks have is reported once.
  if (mpi::rank() == 0) {
    std::cerr << fmt::format("error: {}\n", message);
  } else if (!mpi::all_ranks_fail()) {
    std::cerr << fmt::format("error on rank {}: {}\n", mpi::rank(), message);
  }
  return code;
}

// Comes before the flags are read, so that rank 0 alone prints even a complaint about those.
void join_other_ranks(std::string_view command) {
  if (!mpi::is_launched() || (command != "train" && command != "evaluate" && command != "predict")) return;
  mpi::join();
  if (mpi::rank() != 0) std::cout.rdbuf(nullptr);
}

// The first file to be opened would take the place of a closed stream, and have messages written into it.
void occupy_closed_streams() {
  int descriptor = open("/dev/null", O_RDONLY);
  while (descriptor >= 0 && descriptor <= STDERR_FILENO) descriptor = open("/dev/null", O_RDONLY);
  close(descriptor);
}

void run_program(int argc, char** argv) {
  occupy_closed_streams();
  // A write past `ulimit -f` then fails as on a full disk. Unlike SIG_IGN, a handler is not passed on to a job.
  std::signal(SIGXFSZ, [](int) {});
  if (argc > 1) join_other_ranks(argv[1]);
  CLI::App program("Trains and runs Keras models on a CPU, a GPU or a TPU.", "kerata");
  program.set_version_flag("--version", fmt::format("kerata {}", version()), "Print the version and exit");
  program.require_subcommand(1);
  for (const auto& [place, add] : subcommands()) add(program);
  program.footer("To begin: kerata train mlp --data mnist-5k");
  parse_and_run(program, {argv + std::min(argc, 1), argv + argc});
  if (mpi::rank() == 0 && !std::cout.flush()) throw Error("cannot write to standard output");
}

}  // namespace
}  // namespace kerata::cli

int main(int argc, char** argv) {
  using namespace kerata::cli;
  try {
    run_program(argc, argv);
    return kDone;
  } catch (const kerata::Interrupted& stop) {
    note("Training was {}. The same command goes on from there.", stop.what());
    return kInterruptedExitCode;
  } catch (const kerata::InputError& error) {
    return report(kBadInput, error.what());
  } catch (const std::bad_alloc&) {
    return report(kBadInput, "out of memory; try a smaller batch, a smaller model or less data");
  } catch (const std::exception& error) {
    return report(kFailed, error.what());
  }
}
