#include <csignal>
#include <fstream>

#include "core/file.h"
#include "data/npy_header.h"
#include "kerata/callbacks.h"
#include "kerata/io.h"
#include "kerata/layers/dense.h"
#include "kerata/model.h"
#include "kerata/tfrecord.h"
#include "support/testing.h"

namespace kerata::test {
namespace {

class ChangingFiles : public ::testing::Test {
 protected:
  static constexpr std::int64_t kRows = 1 << 12, kWidth = 1 << 12;

  // Large enough to be mapped, and all one hole.
  Array mapped_array() const {
    const std::string header = data::make_npy_header({kRows, kWidth}, DType::Float32);
    write_file(npy_, header);
    std::filesystem::resize_file(npy_, header.size() + kRows * kWidth * sizeof(float));
    std::filesystem::last_write_time(npy_, std::filesystem::last_write_time(npy_) - std::chrono::hours(1));
    return load_npy(npy_);
  }

  static Model linear_model(std::int64_t width) {
    Sequential model{Input({width}), Dense(1)};
    model.compile({.optimizer = "sgd", .loss = "mse"});
    return model;
  }

  TemporaryFolder folder_;
  std::filesystem::path npy_ = folder_ / "x.npy";
  CapturedLog log_;
};

class AfterSteps : public Callback {
 public:
  explicit AfterSteps(std::function<void(std::int64_t)> action) : action_(std::move(action)) {}
  void on_train_batch_end(Progress& progress) override { action_(progress.total_steps); }

 private:
  std::function<void(std::int64_t)> action_;
};

TEST_F(ChangingFiles, AMappedArrayThatShrinksIsAnError) {
  const Array x = mapped_array();
  const std::span<const float> values = x.values();
  std::filesystem::resize_file(npy_, 4096);
  EXPECT_EQ(values.back(), 0);
  EXPECT_TRUE(rejects([&] { x.values(); }, {"x.npy", "cut short"}));
  EXPECT_TRUE(rejects([&] { x.take(std::vector<std::int32_t>{kRows - 1}); }, {"x.npy", "cut short"}));
}

TEST_F(ChangingFiles, AMappedArrayMayBeReplacedButNotWrittenOver) {
  const Array replaced = mapped_array(), written_over = mapped_array();
  EXPECT_EQ(replaced.at(replaced.size() - 1), 0);
  std::fstream(npy_, std::ios::in | std::ios::out).seekp(4096) << "new";
  EXPECT_TRUE(rejects([&] { written_over.values(); }, {"x.npy", "written to"}));
}

TEST_F(ChangingFiles, NoCallbackSeesAStepOnAFileThatShrank) {
  const Array x = mapped_array();
  std::int64_t last_seen = 0;
  AfterSteps shrinker([&](std::int64_t step) {
    last_seen = step;
    std::filesystem::resize_file(npy_, 4096);
  });
  Model model = linear_model(kWidth);
  const FitOptions options{.batch_size = kRows / 2, .verbose = 0, .callbacks = {shrinker}};
  EXPECT_TRUE(rejects([&] { model.fit(x, Array::zeros({kRows, 1}), options); }, {"x.npy", "cut short"}));
  EXPECT_EQ(last_seen, 1);
}

volatile std::sig_atomic_t host_bus_errors = 0;
void count_bus_error(int /*number*/) { host_bus_errors = host_bus_errors + 1; }

TEST_F(ChangingFiles, OtherBusErrorsStayTheProgramsOwn) {
  const auto before = std::signal(SIGBUS, count_bus_error);
  {
    const Array x = mapped_array();
    std::raise(SIGBUS);
    EXPECT_EQ(host_bus_errors, 1);
  }
  EXPECT_EQ(std::signal(SIGBUS, before), &count_bus_error);
}

TEST_F(ChangingFiles, ResumingNoticesAChangeInAnyShard) {
  const auto train = [&](const std::string& place, std::int64_t epochs) {
    const Dataset rows = Dataset::from_files(list_files(folder_ / place / "*"), [](const std::filesystem::path& file) {
      return [text = read_file(file)]() mutable -> std::optional<Batch> {
        if (text.empty()) return std::nullopt;
        const Array digit = Array::full({1, 1}, (text.back() - '0') / 10.0);
        text.pop_back();
        return Batch{digit, digit};
      };
    });
    BackupAndRestore backup(folder_ / "run", {.delete_checkpoint = false});
    return linear_model(1).fit(rows.batch(2), {.epochs = epochs, .verbose = 0, .callbacks = {backup}});
  };
  std::filesystem::create_directory(folder_ / "here");
  write_file(folder_ / "here/a", "1234");
  write_file(folder_ / "here/b", "5678");
  train("here", 1);
  std::filesystem::copy(folder_ / "here", folder_ / "there");
  EXPECT_EQ(train("there", 2).epochs.size(), 2U);
  write_file(folder_ / "there/b", "0678");
  EXPECT_TRUE(rejects([&] { train("there", 3); }, {"cannot resume", "shards", "bytes of b"}));
}

}  // namespace
}  // namespace kerata::test
