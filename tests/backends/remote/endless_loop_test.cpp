
#include "backends/conformance/harness.h"
#include "backends/conformance/while_graphs.h"
#include "backends/remote/remote.h"
#include "kerata/interrupt.h"
#include "kerata/worker.h"
#include "support/testing.h"

namespace kerata::test {
namespace {

// A client of the worker, with a loop that is endless for an odd number. It uses two devices if there are that many.
class LoopingClient {
 public:
  explicit LoopingClient(const Worker& worker) : backend_(backends::remote::load_module().connect(worker.address())) {
    const graph::Value n = graph::parameter({DType::Int32, {}});
    if (backend_->devices().size() > 1) devices_.push_back(1);
    executable_ = backend_->compile({{n}, {sum_of_evens(n)}}, {.devices = devices_});
  }

  std::future<Array> start(int n) {
    std::vector<backends::Buffers> arguments;
    arguments.reserve(devices_.size());
    for (const int device : devices_) arguments.push_back({backend_->upload(Array::scalar(n, DType::Int32), device)});
    return backend_->download(executable_->run(std::move(arguments), 1).results[0][0]);
  }

  // Returns once the loop is the next thing that the worker does for this client.
  std::future<Array> start_endless() {
    std::future<Array> before = start(2), endless = start(1);
    before.get();
    return endless;
  }

 private:
  std::unique_ptr<backends::Backend> backend_;
  std::vector<int> devices_{0};
  std::unique_ptr<backends::Executable> executable_;
};

class EndlessLoopOnAWorker : public ::testing::TestWithParam<std::string> {
 protected:
  std::optional<Worker> worker{std::in_place, WorkerOptions{.device = GetParam(), .listen = "127.0.0.1:0"}};
};

TEST_P(EndlessLoopOnAWorker, HoldsUpNoOtherClientAndNotTheWorkersEnd) {
  LoopingClient stuck(*worker);
  std::future<Array> endless = stuck.start_endless();
  LoopingClient other(*worker);
  for (int i = 0; i < 10; ++i) EXPECT_EQ(other.start(2 * i).get().item(), i * (i + 1));
  worker.reset();
  EXPECT_THROW(endless.get(), Error);
}

TEST_P(EndlessLoopOnAWorker, IsInterruptedAndTheClientGoesOn) {
  LoopingClient client(*worker);
  {
    const InterruptScope scope([asked = 0]() mutable { return ++asked > 3; });
    EXPECT_THROW(client.start(1), Interrupted);
  }
  EXPECT_EQ(client.start(60'000).get().item(), 30'000 * 30'001);
}

INSTANTIATE_TEST_SUITE_P(Remote, EndlessLoopOnAWorker, ::testing::Values("cpu", "xla-cpu"),
                         [](const auto& info) { return test_name(info.param); });

}  // namespace
}  // namespace kerata::test
