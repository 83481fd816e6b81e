#include <unistd.h>
#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <random>
#include "core/environment.h"
#include "core/format.h"
#include "core/module.h"
#include "distribute/joined.h"
#include "distribute/roster.h"
#include "kerata/strategy.h"
#include "tensor/ranks.h"
#include "tensor/registry.h"

namespace kerata::distribute {
namespace {

std::atomic<backends::Hosts*> hosts_of_process = nullptr;

int whole_number_in(std::string_view what, std::string_view text, int least, int most) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || number < least || number > most) {
    reject("{} must be a number from {} to {}, but is \"{}\"", what, least, most, text);
  }
  return number;
}

double seconds_in(const char* variable, int otherwise) {
  const std::string text = environment_variable(variable);
  return text.empty() ? otherwise : whole_number_in(variable, text, 1, 86400);
}

Roster listed_roster() {
  constexpr int kMostHosts = 4096, kLastPort = 65535;
  constexpr std::size_t kShortestSecret = 16;
  Roster roster;
  roster.hosts = whole_number_in("KERATA_HOSTS", environment_variable("KERATA_HOSTS"), 1, kMostHosts);
  roster.host = whole_number_in("KERATA_HOST", environment_variable("KERATA_HOST"), 0, roster.hosts - 1);
  const std::string address = environment_variable("KERATA_COORDINATOR");
  const std::size_t colon = address.rfind(':');
  if (colon == std::string::npos || colon == 0)
    reject("KERATA_COORDINATOR must be host 0's ADDRESS:PORT, but is \"{}\"", address);
  roster.address = address.substr(0, colon);
  roster.port = whole_number_in("the port in KERATA_COORDINATOR", address.substr(colon + 1), 1, kLastPort);
  roster.secret = environment_variable("KERATA_HOSTS_SECRET");
  if (roster.secret.size() < kShortestSecret ||
      !std::ranges::all_of(roster.secret, [](char c) { return c > ' ' && c <= '~'; })) {
    reject(
        "KERATA_HOSTS_SECRET must be the same {} or more letters and digits on every host, as from `openssl rand -hex "
        "16`",
        kShortestSecret);
  }
  return roster;
}

// MPI only tells the ranks where the coordinator is.
Roster roster_of_ranks() {
  const tensor::Ranks ranks(Strategy::mpi().placement());
  constexpr std::string_view kActivity = "finding the other hosts";
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  std::random_device random("/dev/urandom");
  return {.hosts = mpi::size(),
          .host = mpi::rank(),
          .address = ranks.broadcast(kActivity, std::string(name.data())),
          .secret = ranks.broadcast(kActivity,
                                    fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random())),
          .share_port = [=](int port) { return static_cast<int>(ranks.exchange(kActivity, port).front()); }};
}

backends::Hosts* join_once() {
  if (!is_on_listed_host() && !mpi::is_launched()) return nullptr;
  Roster roster = is_on_listed_host() ? listed_roster() : roster_of_ranks();
  if (roster.hosts == 1) return nullptr;
  roster.seconds_to_join = seconds_in("KERATA_JOIN_TIMEOUT", 600);
  roster.seconds_of_silence = seconds_in("KERATA_HOST_TIMEOUT", 60);
  if (is_on_listed_host() && roster.host != 0) log_only_warnings(roster.host);
  return hosts_of_process =
             module_function<decltype(kerata_join_hosts)>("hosts", "kerata_join_hosts", "several hosts")(roster);
}

const tensor::DeviceType& accelerator_named(std::string_view name) {
  for (const tensor::DeviceType& type : tensor::device_types().subspan(1)) {
    if (name == type.name || (name == "auto" && type.name != "xla-cpu" && type.is_present())) return type;
  }
  if (name == "auto") reject("this host has no TPU or GPU; to train on the CPUs of several, start them with mpirun");
  reject("several hosts train on tpu or gpu, not on {}; to train on their CPUs, start them with mpirun", name);
}

}  // namespace

void log_only_warnings(int rank) {
  const Logger logger = set_logger({});
  if (!logger) return;
  set_logger([logger, rank](LogLevel level, std::string_view message) {
    if (level == LogLevel::Warning) logger(level, fmt::format("on rank {}: {}", rank, message));
  });
}

bool is_on_listed_host() { return !environment_variable("KERATA_COORDINATOR").empty(); }

backends::Hosts* join_hosts() {
  static backends::Hosts* const hosts = join_once();
  return hosts;
}

backends::Hosts* joined_hosts() { return hosts_of_process; }

}  // namespace kerata::distribute

namespace kerata {

Strategy Strategy::hosts(std::string_view type, int replicas) {
  backends::Hosts* hosts = distribute::join_hosts();
  if (hosts == nullptr) return Strategy(ClusterResolver(type), replicas);
  const tensor::DeviceType& found = distribute::accelerator_named(type);
  tensor::backend_of(found, hosts);
  if (replicas % hosts->size() != 0) reject("{} replicas cannot be shared among {} hosts", replicas, hosts->size());
  const Placement placement = Placement::of_type(found.name, replicas / hosts->size()).across(*hosts);
  const std::vector<std::int64_t> counts =
      tensor::Ranks(placement).exchange("counting devices", placement.local_replicas());
  if (const auto odd = std::ranges::adjacent_find(counts, std::not_equal_to()); odd != counts.end()) {
    reject("every host needs as many devices, but host {} has {} and the next {}", odd - counts.begin(), odd[0],
           odd[1]);
  }
  return Strategy(placement);
}

}  // namespace kerata
