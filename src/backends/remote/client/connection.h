#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <thread>

#include "backends/remote/client/watchdog.h"
#include "backends/remote/protocol/address.h"
#include "backends/remote/protocol/credentials.h"
#include "backends/remote/protocol/queue.h"
#include "backends/remote/protocol/transport.h"
#include "worker.grpc.pb.h"

namespace kerata::backends::remote {

// One session with a worker. Nothing here waits but the constructor: one thread sends, and another receives.
class Connection {
 public:
  // Throws an InputError that says why the worker cannot be used.
  Connection(const Address& address, const Credentials& credentials);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  const wire::Welcome& welcome() const { return welcome_; }
  double round_trip_seconds() const { return round_trip_seconds_; }
  bool is_lost() const { return lost_; }
  // The first of `count` in a row.
  std::uint64_t new_handles(std::uint64_t count = 1) { return next_handle_.fetch_add(count); }

  // For a request that has no answer. The chunks of `payload` follow it.
  void tell(wire::Request request, Array payload = {});
  void free(std::uint64_t handle);

  // `read` gets each reply on the receiving thread, and gives the result at the last.
  // The future holds the worker's error, or that of a lost connection.
  template <class Result>
  std::future<Result> ask(wire::Request request, std::function<std::optional<Result>(const wire::Reply&)> read) {
    const auto promise = std::make_shared<std::promise<Result>>();
    const auto take = [promise, read = std::move(read)](const wire::Reply& reply) {
      std::optional<Result> result = read(reply);
      if (result) promise->set_value(std::move(*result));
      return result.has_value();
    };
    send(std::move(request), {take, [promise](const std::exception_ptr& error) { promise->set_exception(error); }});
    return promise->get_future();
  }

 private:
  struct Question {
    std::function<bool(const wire::Reply&)> take;  // True at the last reply.
    std::function<void(const std::exception_ptr&)> fail;
  };
  struct Outgoing {
    wire::Request request;
    Array payload;
  };

  void greet();
  void send(wire::Request request, Question question);
  void write_all();
  void read_all();
  void answer_oldest(const wire::Reply& reply);

  Address address_;
  grpc::ClientContext context_;
  std::unique_ptr<wire::Worker::Stub> stub_;
  std::unique_ptr<grpc::ClientReaderWriter<wire::Request, wire::Reply>> stream_;
  std::optional<Watchdog> watchdog_;
  wire::Welcome welcome_;
  double round_trip_seconds_ = 0;
  std::atomic<std::uint64_t> next_handle_ = 1;
  std::atomic<bool> lost_ = false;

  std::mutex mutex_;  // Keeps the questions in the order of their requests.
  Queue<Outgoing> outgoing_;
  std::deque<Question> questions_;
  std::exception_ptr failure_;
  std::thread reader_;  // It starts and joins the thread that sends.
};

}  // namespace kerata::backends::remote
