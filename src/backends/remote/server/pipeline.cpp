#include "backends/remote/server/pipeline.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <future>

#include "backends/remote/protocol/queue.h"
#include "core/stopwatch.h"
#include "kerata/interrupt.h"

namespace kerata::backends::remote {
namespace {

// A client that is this far ahead of the device, or behind with its reading, is made to wait.
constexpr std::uint64_t kMostQueuedBytes = 32 << 20;
constexpr std::uint64_t kBytesAQueuedItem = 4096;

class Answerer {
 public:
  explicit Answerer(ServerStream& stream) : stream_(stream) {}

  // Waits for the work, even if nobody listens any more: its memory is in use until then.
  void send(Answer answer) {
    try {
      std::visit(*this, answer);
    } catch (const std::exception&) {
      stream_.Write(failure_reply(std::current_exception()));
    }
  }

  void operator()(const wire::Reply& reply) { stream_.Write(reply); }

  void operator()(StartedRun& run) {
    run.done.get();
    const auto start = std::max(run.start, last_done_);
    last_done_ = std::chrono::steady_clock::now();
    wire::Reply reply;
    reply.mutable_done()->set_seconds(std::chrono::duration<double>(last_done_ - start).count());
    stream_.Write(reply);
  }

  void operator()(StartedDownload& download) {
    const Array array = download.array.get();
    std::span<const std::byte> rest = array.bytes();
    wire::Reply reply;
    do {
      rest = encode_chunk(rest, *reply.mutable_chunk());
    } while (stream_.Write(reply) && !rest.empty());
  }

 private:
  ServerStream& stream_;
  std::chrono::steady_clock::time_point last_done_;
};

void read_requests(ServerStream& stream, Queue<wire::Request>& requests) {
  while (true) {
    wire::Request request;
    if (!stream.Read(&request)) return;
    const std::uint64_t bytes = request.ByteSizeLong() + kBytesAQueuedItem;
    if (!requests.push(std::move(request), bytes)) return;
  }
}

// A while loop ends early if its client has gone, or has sent an interrupt for it, which waits among the `later` ones.
std::optional<Answer> handle_request(Session& session, const wire::Request& request, const grpc::ServerContext& context,
                                     Queue<wire::Request>& later) {
  constexpr double kSecondsBetweenLooks = 0.01;
  const auto is_interrupt = [&](const wire::Request& other) {
    return other.has_interrupt() && request.has_run() && other.interrupt() == request.run().first_result();
  };
  const InterruptScope scope([&, since_look = Stopwatch()]() mutable {
    if (since_look.seconds() < kSecondsBetweenLooks) return false;
    since_look = {};
    return context.IsCancelled() || later.holds(is_interrupt);
  });
  return session.handle(request);
}

grpc::Status handle_requests(Session& session, const grpc::ServerContext& context, Queue<wire::Request>& requests,
                             Queue<Answer>& answers) try {
  for (std::optional<wire::Request> request; (request = requests.pop()) && !context.IsCancelled();) {
    std::optional<Answer> answer = handle_request(session, *request, context, requests);
    if (!answer) continue;
    const auto* download = std::get_if<StartedDownload>(&*answer);
    const std::uint64_t bytes = kBytesAQueuedItem + (download != nullptr ? download->bytes : 0);
    answers.push(std::move(*answer), bytes);
  }
  return grpc::Status::OK;
} catch (const std::exception& error) {
  wire::Reply last = failure_reply(std::current_exception());
  last.mutable_failure()->set_ends_session(true);
  answers.push(std::move(last));
  return {grpc::INVALID_ARGUMENT, error.what()};
}

}  // namespace

grpc::Status serve_client(Host& host, grpc::ServerContext& context, ServerStream& stream) {
  wire::Request first;
  if (!stream.Read(&first) || !first.has_hello()) return {grpc::INVALID_ARGUMENT, "a session starts with a greeting"};
  if (first.hello().version() != kProtocolVersion) {
    return {grpc::FAILED_PRECONDITION,
            fmt::format("it speaks version {} of the protocol, and the client {}; use the same Kerata at both ends",
                        kProtocolVersion, first.hello().version())};
  }
  Session session(host);
  Queue<wire::Request> requests(kMostQueuedBytes);
  Queue<Answer> answers(kMostQueuedBytes);
  const auto close_both = [&] {
    requests.close();
    answers.close();
  };

  // However one of the three threads ends, or fails to start, the others must not be left waiting for it.
  std::future<void> answering, reading;
  const absl::Cleanup finish = [&] {
    close_both();
    if (answering.valid()) answering.wait();
    // Only cancelling ends a read. That may drop the last reply, so the client first gets a moment to hang up.
    if (reading.valid() && reading.wait_for(std::chrono::seconds(1)) == std::future_status::timeout) {
      context.TryCancel();
    }
  };
  answering = std::async(std::launch::async, [&] {
    const absl::Cleanup closer = close_both;
    Answerer answerer(stream);
    while (std::optional<Answer> answer = answers.pop()) answerer.send(std::move(*answer));
  });
  reading = std::async(std::launch::async, [&] {
    const absl::Cleanup closer = [&] { requests.close(); };
    read_requests(stream, requests);
  });
  answers.push(session.welcome());
  return handle_requests(session, context, requests, answers);
}

}  // namespace kerata::backends::remote
