#pragma once

#include <grpcpp/generic/generic_stub_callback.h>
#include <grpcpp/grpcpp.h>

#include <atomic>
#include <future>
#include <memory>

namespace kerata::backends::remote {

// Cancels a session whose worker has frozen or been cut off, by asking after its health beside the session.
// gRPC's keep-alive would blame the worker for the time in which this process was suspended.
class Watchdog {
 public:
  Watchdog(const std::shared_ptr<grpc::Channel>& channel, grpc::ClientContext& session);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog() { stop(); }

  // On a slow line a check queues behind the session's data, which then shows as well that the worker lives.
  void saw_progress() { progressed_ = true; }
  // Says whether it had cancelled the session.
  bool stop();

 private:
  bool watch();

  grpc::GenericStubCallback stub_;
  grpc::ClientContext& session_;
  std::atomic<bool> progressed_ = false;
  std::promise<void> stop_;
  std::future<void> stopped_ = stop_.get_future();
  std::future<bool> watching_;
};

}  // namespace kerata::backends::remote
