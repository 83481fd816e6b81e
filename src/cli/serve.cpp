#include <csignal>
#include <iostream>

#include "cli/commands.h"
#include "cli/flags.h"
#include "cli/output.h"
#include "kerata/device.h"
#include "kerata/worker.h"

namespace kerata::cli {
namespace {

class ServeCommand {
 public:
  void declare(CLI::App& parser) {
    parser.add_option("--listen", options_.listen, "Default: 127.0.0.1:8470")->type_name("HOST:PORT");
    add_file(parser, "--credentials", credentials_,
             "Keep the token and the TLS certificate there (default: ~/.local/state/kerata/worker)")
        ->type_name("FOLDER");
    parser.add_option("--device", options_.device, "auto (the default), cpu, xla-cpu, gpu or tpu")->type_name("NAME");
    add_count(parser, "--threads", threads_, "Threads of the cpu device (default: one a core)");
    add_count(parser, "--memory-limit", megabytes_, "Megabytes that one client may hold (default: all)")
        ->type_name("MB");
    add_count(parser, "--client-timeout", options_.client_timeout_seconds,
              "How long a client that is suspended or cut off keeps its state (default: 600)")
        ->type_name("SECONDS");
    add_json_flag(parser, json_);
  }

  void run() {
    // Before any thread is started, so that only sigwait gets them.
    sigset_t stop_signals;
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGINT);
    sigaddset(&stop_signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);
    std::signal(SIGPIPE, SIG_IGN);  // The clients' state outlives whatever reads the log.

    if (threads_ > 0) set_num_threads(threads_);
    options_.credentials = credentials_;
    options_.memory_limit = megabytes_ * 1'000'000;
    const Worker worker(options_);
    const std::string client_file = worker.client_credentials().string();
    note("Copy {} to each client{}, and set KERATA_CREDENTIALS there to the copy", client_file,
         credentials_.empty() ? " that is on another host or is another user's" : "");
    if (json_) {
      print_json(Config::Object{{"address", worker.address()}, {"credentials", client_file}});
    } else {
      std::cout << "Serving at " << worker.address() << '\n';
    }
    std::cout.flush();

    int received = 0;
    sigwait(&stop_signals, &received);
    pthread_sigmask(SIG_UNBLOCK, &stop_signals, nullptr);  // A second signal does not wait for the runs.
  }

 private:
  WorkerOptions options_;
  std::string credentials_;
  int threads_ = 0;
  std::uint64_t megabytes_ = 0;
  bool json_ = false;
};

const Subcommand<ServeCommand> kServe(90, "serve", "Offer this machine's devices to other programs, over gRPC");

}  // namespace
}  // namespace kerata::cli
