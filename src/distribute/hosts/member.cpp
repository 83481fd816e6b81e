#include <unistd.h>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include "core/format.h"
#include "core/stopwatch.h"
#include "distribute/hosts/coordinator.h"

namespace kerata::distribute {
namespace {

constexpr std::chrono::milliseconds kBetweenBeats{250};
constexpr std::chrono::seconds kGrace{3};  // For the program to report a failure in its own way.

std::string process_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return fmt::format("{}, process {}", name.data(), getpid());
}

std::string text_of(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// One host's side of the coordinator. It lasts until the process exits.
class Member final : public backends::Hosts {
 public:
  explicit Member(Roster roster) : roster_(std::move(roster)) {
    if (roster_.host == 0) coordinator_.emplace(roster_);
    roster_.port = roster_.share_port(coordinator_ ? coordinator_->port() : roster_.port);
    exchanges_ = connection(kForEver);
  }

  void join() {
    const auto beats = connection(std::chrono::seconds(2));
    for (const Stopwatch waiting; !try_to_post(*beats, "/beat", {}, name_);
         std::this_thread::sleep_for(kBetweenBeats)) {
      if (waiting.seconds() <= roster_.seconds_to_join) continue;
      throw Error(fmt::format("{} did not start within {:g} s", first_host(), roster_.seconds_to_join));
    }
    std::thread([this] { watch(); }).detach();
    exchange({}, false);
  }

  int rank() const override { return roster_.host; }
  int size() const override { return roster_.hosts; }

  void broadcast(std::span<std::byte> bytes) override {
    if (rank() == 0) return gather(bytes, {});
    gather({}, bytes);
  }
  void gather(std::span<const std::byte> own, std::span<std::byte> all) override {
    const std::string joined = exchange(text_of(own), !all.empty());
    if (joined.size() != all.size()) throw Error("the hosts are out of step: they sent data of different sizes");
    std::ranges::copy(std::as_bytes(std::span(joined)), all.begin());
  }
  void gather_to_first(std::span<const std::byte> own, std::span<std::byte> all) override { gather(own, all); }

  void put(const std::string& key, const std::string& value) override {
    post(*connection(kForEver), "/put", {{"key", key}}, value);
  }
  std::optional<std::string> get(const std::string& key, std::chrono::milliseconds patience) override {
    const std::string answer =
        post(*connection(kForEver), "/get", {{"key", key}, {"ms", std::to_string(patience.count())}}, {});
    return answer.empty() ? std::nullopt : std::optional(answer.substr(1));
  }

  void leave(int exit_code) {
    if (getpid() != process_) return;  // A forked child is no host.
    is_leaving_ = true;
    try {
      post(*connection(std::chrono::seconds(2)), "/leave", {{"code", std::to_string(exit_code)}}, {});
    } catch (const Error&) {
      return;  // Host 0 has gone first.
    }
    if (coordinator_) coordinator_->meeting().await_farewells();
  }

 private:
  // The watch ends a wait that is in vain.
  static constexpr std::chrono::hours kForEver{24 * 7};

  std::string first_host() const { return fmt::format("host 0 ({}:{})", roster_.address, roster_.port); }

  std::unique_ptr<httplib::Client> connection(std::chrono::seconds patience) const {
    auto client = std::make_unique<httplib::Client>(coordinator_ ? "127.0.0.1" : roster_.address, roster_.port);
    client->set_keep_alive(true);
    client->set_tcp_nodelay(true);
    client->set_connection_timeout(std::min(patience, std::chrono::seconds(60)));
    client->set_read_timeout(patience);
    client->set_write_timeout(patience);
    client->set_payload_max_length(std::numeric_limits<std::size_t>::max());
    return client;
  }

  // Nothing if the coordinator does not answer.
  std::optional<std::string> try_to_post(httplib::Client& client, const std::string& path, httplib::Params query,
                                         const std::string& body) const {
    query.insert({{"host", std::to_string(rank())}, {"hosts", std::to_string(size())}});
    httplib::Result result = client.Post(httplib::append_query_params(path, query), {{"Authorization", roster_.secret}},
                                         body, "application/octet-stream");
    if (!result) return std::nullopt;
    if (result->status != httplib::OK_200) throw Error(result->body);
    return std::move(result->body);
  }

  std::string post(httplib::Client& client, const std::string& path, const httplib::Params& query,
                   const std::string& body) const {
    if (std::optional<std::string> answer = try_to_post(client, path, query, body)) return std::move(*answer);
    throw Error(fmt::format("the connection to {} was lost", first_host()));
  }

  std::string exchange(const std::string& own, bool is_wanted) {
    return post(*exchanges_, "/exchange", {{"wanted", is_wanted ? "1" : "0"}}, own);
  }

  // The program may be in a plugin's collective, which waits without end and cannot be left. So it is ended from here.
  void watch() {
    try {
      const auto beats = connection(std::chrono::seconds(2));
      for (Stopwatch silence; !is_leaving_; std::this_thread::sleep_for(kBetweenBeats)) {
        const std::optional<std::string> answer = try_to_post(*beats, "/beat", {}, name_);
        if (answer == "over") return;
        if (answer) silence = {};
        if (silence.seconds() <= roster_.seconds_of_silence) continue;
        throw Error(fmt::format("{} has not answered for {:g} s", first_host(), roster_.seconds_of_silence));
      }
    } catch (const Error& error) {
      std::this_thread::sleep_for(kGrace);
      if (is_leaving_) return;
      fmt::print(stderr, "error on rank {}: {}\n", rank(), error.what());
      std::_Exit(1);
    }
  }

  Roster roster_;
  const pid_t process_ = getpid();
  const std::string name_ = process_name();
  std::optional<Coordinator> coordinator_;
  std::unique_ptr<httplib::Client> exchanges_;
  std::atomic<bool> is_leaving_ = false;
};

}  // namespace

backends::Hosts* kerata_join_hosts(const Roster& roster) {
  auto* member = new Member(roster);
  // On a new thread, since the one that exits has destroyed its thread-local objects, which httplib uses.
  on_exit([](int exit_code,
             void* leaving) { std::thread(&Member::leave, static_cast<Member*>(leaving), exit_code).join(); },
          member);
  member->join();
  return member;
}

}  // namespace kerata::distribute

// This module's threads run until the process is gone, so httplib's static objects are never destroyed.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" int __wrap___cxa_atexit(void (*)(void*), void*, void*) { return 0; }
