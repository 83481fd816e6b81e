#include <sys/stat.h>

#include <cmath>
#include <random>

#include <fmt/chrono.h>
#include "core/format.h"
#include "jobs/providers/gcloud.h"
#include "jobs/providers/tpu_node.h"
#include "jobs/providers/tpu_queue.h"

namespace kerata::jobs {
namespace {

constexpr const char* kFindGcloud = R"(export PATH="$PATH:/snap/bin")";  // On the machine.
constexpr double kSecondsToConnect = 600;

// gcloud takes seconds to start, so it logs in only once, with the user's keys and settings, and leaves that connection
// open. All else goes through plain ssh, which shares it by a socket.
class TpuProvider : public Provider {
 public:
  explicit TpuProvider(const Job& job)
      : options_(job.request.tpu),
        token_(job.token),
        retry_seconds_(job.request.retry_seconds),
        // A socket's path must be short.
        socket_(fmt::format("/tmp/kerata-{:08x}{:08x}/ssh", std::random_device{}(), std::random_device{}())) {}
  TpuProvider(const TpuProvider&) = delete;
  TpuProvider& operator=(const TpuProvider&) = delete;

  ~TpuProvider() override {
    try {
      disconnect();
    } catch (const std::exception& error) {
      log(LogLevel::Warning, error.what());
    }
  }

  void create(const Attempt& attempt, const GiveUp& give_up) override {
    const Finished done = run_program(creation(attempt), after_seconds(kSecondsForAnOperation));
    if (!done.ok()) throw gcloud_trouble(done, "create the machine");
    if (!options_.queued) {
      hosts_ = hosts_of(printed_json(done));
      return;
    }
    log(LogLevel::Info, "waiting in the queue for capacity");
    await_queued(options_, attempt.machine, retry_seconds_, give_up);
    if (inspect(attempt.machine) != Presence::Ready)
      throw Trouble(Trouble::Kind::Passing, "the queue's machine is not ready");
  }

  Presence inspect(const std::string& machine) override {
    const Finished done = run_program(description(machine), after_seconds(kSecondsForAQuestion));
    if (!done.ok() && gcloud_found_no_node(done)) {
      const std::optional<Config> queued = options_.queued ? find_queued(options_, machine) : std::nullopt;
      return queued ? presence_of_queued(*queued, token_) : Presence::Absent;
    }
    if (!done.ok()) throw gcloud_trouble(done, "look at the machine");
    const Config node = printed_json(done);
    hosts_ = hosts_of(node);
    return presence_of(node, token_);
  }

  void remove(const std::string& machine) override {
    disconnect();
    (options_.queued ? delete_queued : delete_node)(options_, machine);
  }

  Plan plan(const Attempt& attempt) const override {
    const std::string& machine = attempt.machine;
    return {{creation(attempt), login(machine, 0), rehearsal(machine)},
            {description(machine), logout(0), options_.queued ? queued_removal(options_, machine) : removal(machine)}};
  }

  Words hosts() const override { return hosts_; }

  void connect(const std::string& machine, const GiveUp& give_up) override {
    disconnect();
    if (mkdir(socket_.parent_path().c_str(), 0700) != 0) {
      throw Error(fmt::format("cannot make the folder {}", socket_.parent_path().string()));
    }
    connections_ = hosts_.size();
    // One at a time: each login may add the user's key to the node, and two changes at once are refused.
    for (std::size_t host = 0; host < connections_; ++host) {
      const Finished done = run_program(login(machine, host), after_seconds(kSecondsToConnect, give_up));
      if (done.ok()) continue;
      const Trouble trouble =
          gcloud_trouble(done, host == 0 ? "log in to the machine" : fmt::format("log in to host {}", host));
      if (trouble.kind == Trouble::Kind::Refused) throw Trouble(trouble);
      throw Trouble(Trouble::Kind::Disconnected, trouble.what());
    }
  }

  void check_timer(const std::string& machine, const GiveUp& give_up) const override {
    const Finished done = run_program(rehearsal(machine), after_seconds(2 * kSecondsForAQuestion, give_up));
    if (done.output.find(token_) != std::string::npos && gcloud_found_no_node(done)) return;
    if (done.code == Finished::kSshFailed || done.code == Finished::kGivenUp) {
      throw Trouble(Trouble::Kind::Disconnected, "the connection to the machine was lost");
    }
    const Trouble trouble = gcloud_trouble(done, "count on the machine to delete itself if its runner dies");
    if (options_.allow_no_timer) return warn("{}", trouble.what());
    throw Trouble(trouble.kind,
                  fmt::format("{}\nGive the machine's service account tpu.nodes.get and tpu.nodes.delete, "
                              "name another with --service-account, or pass --allow-no-timer",
                              trouble.what()));
  }

  Words on_machine(const Words& words, std::size_t host) const override {
    return shared_ssh(host) + Words{"tpu", "--", shell_line(words)};
  }
  std::string folder_on(const std::string& /*machine*/) const override { return "kerata-job"; }

 private:
  Words gcloud(const char* verb, const std::string& machine) const { return tpu_vm(options_, {verb, machine}); }

  Command description(const std::string& machine) const {
    return {gcloud("describe", machine) + Words{"--format=json"}};
  }
  Command removal(const std::string& machine) const { return {gcloud("delete", machine)}; }

  // A request that outlives its runner lapses when the machine would have deleted itself.
  Words queueing(const Attempt& attempt) const {
    const auto deadline = static_cast<std::time_t>(std::ceil(attempt.deadline.value()));
    return queued_resources(options_, {"create", attempt.machine}) +
           Words{"--node-id=" + attempt.machine, "--accelerator-type=" + options_.accelerator_type,
                 "--runtime-version=" + options_.runtime_version,
                 fmt::format("--valid-until-time={:%FT%TZ}", fmt::gmtime(deadline))};
  }

  Command creation(const Attempt& attempt) const {
    Words words = options_.queued
                      ? queueing(attempt)
                      : gcloud("create", attempt.machine) + Words{"--accelerator-type=" + options_.accelerator_type,
                                                                  "--version=" + options_.runtime_version};
    if (options_.tier != "on-demand") words.push_back("--" + options_.tier);
    if (!options_.service_account.empty()) words.push_back("--service-account=" + options_.service_account);
    if (!options_.network.empty()) words.push_back("--network=" + options_.network);
    if (!options_.subnetwork.empty()) words.push_back("--subnetwork=" + options_.subnetwork);
    if (options_.internal_ip) words.emplace_back("--internal-ips");
    return {words + Words{fmt::format("--labels={}={}", kJobLabel, token_),
                          "--scopes=https://www.googleapis.com/auth/cloud-platform",
                          "--metadata=startup-script=" + timer(attempt), "--format=json"}};
  }

  // The machine runs this as it boots, so it is there even if the runner dies before it logs in. It must hold no comma,
  // at which gcloud would split it.
  std::string timer(const Attempt& attempt) const {
    return fmt::format(
        "#!/bin/sh\n"
        "{}\n"
        "(while [ $(date +%s) -lt {:.0f} ]; do sleep 5; done\n"
        "until [ \"$({})\" = {} ] && {}; do sleep 60; done) > /var/log/kerata-timer.log 2>&1 &",
        kFindGcloud, std::ceil(attempt.deadline.value()), label_question(attempt.machine), token_,
        removal(attempt.machine).to_line());
  }

  // The timer's two calls, made on the machine, but the second for a name that no machine has. Permissions are checked
  // before names, so only an account that may delete is told that it is not found.
  Command rehearsal(const std::string& machine) const {
    const std::string script =
        fmt::format("{}; {} && {}", kFindGcloud, label_question(machine), removal(machine + "-none").to_line());
    return {on_machine({"sh", "-c", script}, 0)};
  }

  std::string label_question(const std::string& machine) const {
    return shell_line(gcloud("describe", machine) + Words{fmt::format("--format=value(labels.{})", kJobLabel)});
  }

  Command login(const std::string& machine, std::size_t host) const {
    Words words = gcloud("ssh", machine) + Words{"--command=true"};
    if (host > 0) words.push_back(fmt::format("--worker={}", host));
    if (options_.internal_ip) words.emplace_back("--internal-ip");
    return {words + Words{"--", "-M", "-S", socket_of(host), "-oControlPersist=120", "-oBatchMode=yes",
                          "-oConnectTimeout=20", "-oServerAliveInterval=10", "-oServerAliveCountMax=6"}};
  }

  // Without the socket, ssh would look for a host of the name that it is given. The proxy makes it fail instead.
  Words shared_ssh(std::size_t host) const {
    return {"ssh", "-T", "-F", "/dev/null", "-S", socket_of(host), "-oProxyCommand=false"};
  }
  std::string socket_of(std::size_t host) const {
    return host == 0 ? socket_.string() : fmt::format("{}{}", socket_.string(), host);
  }
  Command logout(std::size_t host) const { return {shared_ssh(host) + Words{"-O", "exit", "tpu"}}; }

  void disconnect() {
    if (connections_ == 0) return;
    while (connections_ > 0) run_program(logout(--connections_), after_seconds(10));
    std::error_code ignored;
    std::filesystem::remove_all(socket_.parent_path(), ignored);
  }

  TpuOptions options_;
  std::string token_;
  double retry_seconds_;
  std::filesystem::path socket_;
  Words hosts_{""};
  std::size_t connections_ = 0;
};

}  // namespace

std::unique_ptr<Provider> make_tpu_provider(const Job& job) { return std::make_unique<TpuProvider>(job); }

}  // namespace kerata::jobs
