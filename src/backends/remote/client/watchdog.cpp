#include "backends/remote/client/watchdog.h"

#include <algorithm>
#include <chrono>
#include <ctime>
#include <optional>
#include <utility>

namespace kerata::backends::remote {
namespace {

// Time is counted in ticks, so that a pause of any length counts as one.
constexpr std::chrono::seconds kTick{1};
constexpr int kTicksOfPatience = 10;
// A laptop that wakes must find its network again, and TCP may then wait two minutes before it sends anew.
constexpr int kTicksOfPatienceAfterAPause = 180;

// Unlike steady_clock, this goes on while the machine sleeps.
std::chrono::seconds time_since_boot() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return std::chrono::seconds(now.tv_sec);
}

// One call of the worker's health service, which gRPC's own threads answer however long a step takes.
class HealthCheck {
 public:
  explicit HealthCheck(grpc::GenericStubCallback& stub) {
    const auto promise = std::make_shared<std::promise<bool>>();
    answered_ = promise->get_future();
    stub.UnaryCall(&context_, "/grpc.health.v1.Health/Check", {}, &request_, &reply_,
                   [promise](const grpc::Status& status) { promise->set_value(status.ok()); });
  }
  HealthCheck(const HealthCheck&) = delete;
  HealthCheck& operator=(const HealthCheck&) = delete;
  ~HealthCheck() {
    context_.TryCancel();
    answered_.wait();
  }

  bool is_over() const { return answered_.wait_for(std::chrono::seconds(0)) == std::future_status::ready; }
  bool was_answered() const { return is_over() && answered_.get(); }

 private:
  grpc::ClientContext context_;
  grpc::Slice empty_;
  grpc::ByteBuffer request_{&empty_, 1}, reply_;
  std::shared_future<bool> answered_;
};

}  // namespace

Watchdog::Watchdog(const std::shared_ptr<grpc::Channel>& channel, grpc::ClientContext& session)
    : stub_(channel), session_(session), watching_(std::async(std::launch::async, [this] { return watch(); })) {}

bool Watchdog::stop() {
  if (!watching_.valid()) return false;
  stop_.set_value();
  return watching_.get();
}

bool Watchdog::watch() {
  std::optional<HealthCheck> check;
  std::chrono::seconds last_tick = time_since_boot();
  bool check_is_from_before_a_pause = false;
  for (int ticks_left = kTicksOfPatience; ticks_left > 0; --ticks_left) {
    if (stopped_.wait_for(kTick) == std::future_status::ready) return false;
    const std::chrono::seconds now = time_since_boot();
    if (now - std::exchange(last_tick, now) > 3 * kTick) {
      ticks_left = kTicksOfPatienceAfterAPause;
      check_is_from_before_a_pause = check.has_value();
    }
    if (progressed_.exchange(false)) ticks_left = std::max(ticks_left, kTicksOfPatience);
    if (check && !check->is_over()) continue;
    if (check && check->was_answered() && !check_is_from_before_a_pause) ticks_left = kTicksOfPatience;
    check_is_from_before_a_pause = false;
    check.emplace(stub_);
  }
  session_.TryCancel();
  return true;
}

}  // namespace kerata::backends::remote
