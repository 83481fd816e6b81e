#include "backends/remote/client/connection.h"

#include <climits>

#include "backends/remote/client/refusal.h"
#include "core/format.h"
#include "core/stopwatch.h"

namespace kerata::backends::remote {

Connection::Connection(const Address& address, const Credentials& credentials) : address_(address) {
  grpc::ChannelArguments settings;
  for (const auto& [name, value] : kChannelSettings) settings.SetInt(name, value);
  for (const char* name : kSilenceLimits) settings.SetInt(name, INT_MAX);  // The Watchdog does their work.
  if (address.is_loopback()) settings.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // Nothing is sent, the token included, until the peer has shown that it holds this certificate's key.
  const auto security = grpc::SslCredentials({.pem_root_certs = credentials.certificate});
  settings.SetSslTargetNameOverride(kCertificateName);
  context_.AddMetadata("authorization", credentials.authorization());
  const auto channel = grpc::CreateCustomChannel("dns:///" + address.host_and_port(), security, settings);
  stub_ = wire::Worker::NewStub(channel);

  // A deadline would hold for the whole session.
  std::future<void> greeted = std::async(std::launch::async, [this] { greet(); });
  if (greeted.wait_for(kPatienceToConnect) == std::future_status::timeout) context_.TryCancel();
  greeted.get();
  watchdog_.emplace(channel, context_);
  reader_ = std::thread([this] { read_all(); });
}

Connection::~Connection() {
  context_.TryCancel();
  reader_.join();
}

void Connection::greet() {
  stream_ = stub_->Session(&context_);
  wire::Request request;
  request.mutable_hello()->set_version(kProtocolVersion);
  wire::Reply reply;
  const Stopwatch stopwatch;
  stream_->Write(request);
  const bool answered = stream_->Read(&reply);
  round_trip_seconds_ = stopwatch.seconds();
  welcome_ = reply.welcome();
  if (answered && welcome_.devices_size() > 0) return;
  if (answered) context_.TryCancel();
  const grpc::Status status = stream_->Finish();
  throw_refusal(answered ? grpc::Status::OK : status, address_.url());
}

void Connection::tell(wire::Request request, Array payload) {
  outgoing_.push({std::move(request), std::move(payload)});
}

void Connection::free(std::uint64_t handle) {
  wire::Request request;
  request.mutable_free()->add_handles(handle);
  tell(std::move(request));
}

void Connection::send(wire::Request request, Question question) {
  const std::scoped_lock lock(mutex_);
  if (failure_) return question.fail(failure_);
  questions_.push_back(std::move(question));
  tell(std::move(request));
}

void Connection::write_all() try {
  bool open = true;
  while (std::optional<Outgoing> next = outgoing_.pop()) {
    open = open && stream_->Write(next->request);
    if (!open || !next->payload.defined()) continue;
    std::span<const std::byte> rest = next->payload.bytes();
    do {
      rest = encode_chunk(rest, *next->request.mutable_chunk());
      open = stream_->Write(next->request);
      watchdog_->saw_progress();
    } while (open && !rest.empty());
  }
} catch (const std::exception&) {
  context_.TryCancel();  // Or the reader would wait for the answers to requests that were never sent.
}

void Connection::read_all() {
  std::string cause;
  std::thread writer;
  try {
    writer = std::thread([this] { write_all(); });
    for (wire::Reply reply; stream_->Read(&reply);) {
      watchdog_->saw_progress();
      answer_oldest(reply);
    }
  } catch (const std::exception& error) {
    cause = error.what();
    context_.TryCancel();
  }
  lost_ = true;
  outgoing_.close();
  if (writer.joinable()) writer.join();
  const grpc::Status status = stream_->Finish();
  if (watchdog_->stop()) cause = "it has stopped answering";
  if (cause.empty()) cause = status.ok() ? "it ended the session" : status.error_message();

  const std::scoped_lock lock(mutex_);
  failure_ = std::make_exception_ptr(
      Error(fmt::format("lost the worker at {}, and all that it held: {}", address_.url(), cause)));
  for (const Question& question : std::exchange(questions_, {})) question.fail(failure_);
}

void Connection::answer_oldest(const wire::Reply& reply) {
  if (reply.failure().ends_session()) throw Error(reply.failure().message());
  std::unique_lock lock(mutex_);
  if (questions_.empty()) throw Error("it sent a reply that nothing asked for");
  const Question& question = questions_.front();  // Adding to a deque moves none of its items.
  lock.unlock();
  if (reply.has_failure()) {
    const std::string message = fmt::format("{}: {}", address_.url(), reply.failure().message());
    question.fail(reply.failure().bad_input() ? std::make_exception_ptr(InputError(message))
                                              : std::make_exception_ptr(Error(message)));
  } else if (!question.take(reply)) {
    return;
  }
  lock.lock();
  questions_.pop_front();
}

}  // namespace kerata::backends::remote
