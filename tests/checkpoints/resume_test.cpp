#include <sys/resource.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <limits>

#include "core/file.h"
#include "core/format.h"
#include "kerata/callbacks.h"
#include "kerata/layers.h"
#include "kerata/model.h"
#include "kerata/optimizers.h"
#include "kerata/seed.h"
#include "support/testing.h"

namespace kerata::test {
namespace {

using Names = std::vector<std::string>;

struct Crash {};

// Acts once `total_steps` is `step`, before that step's checkpoint.
class AtStep : public Callback {
 public:
  AtStep(std::int64_t step, std::function<void(Progress&)> action) : step_(step), action_(std::move(action)) {}
  void on_train_batch_end(Progress& progress) override {
    if (progress.total_steps == step_) action_(progress);
  }

 private:
  std::int64_t step_;
  std::function<void(Progress&)> action_;
};

AtStep crash_at(std::int64_t step) {
  return {step, [](Progress&) { throw Crash(); }};
}

AtStep signal_at(std::int64_t step, int number = SIGTERM) {
  return {step, [number](Progress&) { raise(number); }};
}

struct Events : Callback {
  void on_epoch_begin(Progress& progress) override { begun.push_back(progress.epoch); }
  void on_train_batch_end(Progress& /*progress*/) override { ++steps; }
  void on_epoch_end(Progress& progress, Logs& /*logs*/) override { ended.push_back(progress.epoch); }

  std::vector<std::int64_t> begun, ended;
  std::int64_t steps = 0;
};

Model make_model(std::uint64_t seed = 1, double dropout = 0.3, const Optimizer& optimizer = Adam()) {
  set_random_seed(seed);
  Sequential model{Input({6}), Dense(8, {.activation = "relu"}), BatchNormalization(), Dropout(dropout), Dense(1)};
  model.compile({.optimizer = optimizer, .loss = "mse", .metrics = {"mae"}});
  return model;
}

// An epoch is 6 steps, of which the last is short.
class Resume : public ::testing::Test {
 protected:
  struct Result {
    Arrays weights;
    std::vector<std::vector<double>> history;

    bool operator==(const Result&) const = default;
  };

  Result run(const std::vector<CallbackRef>& callbacks, Model model = make_model()) {
    FitOptions with_callbacks = options;
    with_callbacks.callbacks = callbacks;
    const History history = model.fit(data, with_callbacks);
    Result result{model.get_weights(), {}};
    for (const std::string& name : history.names()) result.history.push_back(history[name]);
    return result;
  }

  BackupAndRestore backup(std::optional<std::int64_t> steps = {}) const {
    return BackupAndRestore(folder.path() / "run", {.save_freq = steps, .delete_checkpoint = false});
  }

  Names files() const {
    Names names;
    for (const auto& entry : std::filesystem::directory_iterator(folder / "run")) {
      if (entry.path().filename() != ".lock") names.push_back(entry.path().filename());
    }
    std::ranges::sort(names);
    return names;
  }
  std::filesystem::path latest() const { return folder / "run" / files().back(); }

  Array x = random_array({43, 6}, 1), y = random_array({43}, 2);
  Dataset data = Dataset::from_arrays(x, y).shuffle().batch(8);
  FitOptions options{.epochs = 3, .verbose = 0, .validation_data = {random_array({20, 6}, 3), random_array({20}, 4)}};
  TemporaryFolder folder;
  CapturedLog log;
};

TEST_F(Resume, StoppedAtEveryStepEndsAsAnUnbrokenRun) {
  options.epochs = 2;
  const Result unbroken = run({});
  for (int step = 1; step <= 12; ++step) {
    // Each process has other initial weights and another seed, as a program that sets none has.
    EXPECT_THROW(run({backup(), signal_at(step, step % 2 == 0 ? SIGTERM : SIGINT)}, make_model(step)), Interrupted);
  }
  EXPECT_EQ(run({backup()}, make_model(99)), unbroken);
}

TEST_F(Resume, FiveStepsOfAdamAndFiveMoreEqualTen) {
  options.epochs = 1;
  options.steps_per_epoch = 10;
  EXPECT_THROW(run({backup(5), crash_at(6)}), Crash);
  EXPECT_EQ(run({backup(5)}), run({}));
  EXPECT_TRUE(log.has("epoch 1, step 5")) << log.text();
}

TEST_F(Resume, EpochsOfFixedLengthGoOnAcrossThePassesOfAStream) {
  data = Dataset::from_stream([this] {
           return [this, row = 0]() mutable -> std::optional<Batch> {
             if (++row > 43) return std::nullopt;
             return Batch{x.slice(row - 1, row), y.slice(row - 1, row), {}};
           };
         })
             .shuffle(10)
             .batch(8)
             .prefetch();
  options.steps_per_epoch = 5;
  for (const int step : {4, 5, 6, 7, 12}) EXPECT_THROW(run({backup(), signal_at(step)}), Interrupted);
  EXPECT_EQ(run({backup()}), run({}));
}

TEST_F(Resume, KilledInTheFifthOfTenEpochsRunsItsRestAndFiveMore) {
  options.epochs = 10;
  EXPECT_THROW(run({backup(13), crash_at(29)}), Crash);
  Events events;
  EXPECT_EQ(run({events, backup(13)}), run({}));
  EXPECT_EQ(events.steps, 60 - 26);
  EXPECT_EQ(events.begun, (std::vector<std::int64_t>{5, 6, 7, 8, 9}));
  EXPECT_EQ(events.ended, (std::vector<std::int64_t>{4, 5, 6, 7, 8, 9}));
}

TEST_F(Resume, SavesAtTheStepAskedForAndKeepsTheLastTwo) {
  struct CrashAfterOneEpoch : Callback {
    void on_epoch_end(Progress& /*progress*/, Logs& /*logs*/) override { throw Crash(); }
  };
  data = Dataset::from_arrays(x, y).repeat().batch(8);
  options.steps_per_epoch = 70;
  EXPECT_THROW(run({backup(16), CrashAfterOneEpoch()}), Crash);
  EXPECT_EQ(files(), (Names{"step-000000000048-epoch-000000.ckpt", "step-000000000064-epoch-000000.ckpt"}));
}

TEST_F(Resume, SavesByTime) {
  EXPECT_THROW(run({backup(), crash_at(10)}), Crash);
  EXPECT_EQ(files(), Names());
  EXPECT_THROW(run({BackupAndRestore(folder / "run", {.save_seconds = 1e-9}), crash_at(10)}), Crash);
  EXPECT_FALSE(files().empty());
  EXPECT_EQ(run({backup()}), run({}));
}

TEST_F(Resume, ASignalDoesNotWaitForTheValidation) {
  int batches = 0;
  bool armed = false;
  options.validation_data = Dataset::from_arrays(x, y).batch(1).map([&](Batch batch) {
    if (armed && ++batches == 3) raise(SIGTERM);
    return batch;
  });
  EXPECT_THROW(run({backup(), AtStep(6, [&](Progress&) { armed = true; })}), Interrupted);
  EXPECT_LT(batches, 43);
  EXPECT_EQ(run({backup()}), run({}));
}

TEST_F(Resume, CallbacksRememberTheirBestTheirPatienceAndTheirFiles) {
  options.epochs = 30;
  const auto run_in = [&](const std::string& name, std::vector<CallbackRef> callbacks) {
    EarlyStopping stopping({.patience = 5, .restore_best_weights = true});
    callbacks.insert(callbacks.end(), {stopping, ReduceLROnPlateau({.factor = 0.5, .patience = 2, .cooldown = 2}),
                                       LearningRateScheduler([](std::int64_t, double rate) { return rate * 0.99; }),
                                       ModelCheckpoint(folder / name / "{epoch}.weights.h5",
                                                       {.save_best_only = true, .save_weights_only = true}),
                                       CSVLogger(folder / name / "log.csv", {.append = true})});
    const Result result = run(callbacks, make_model(1, 0.3, Adam({.learning_rate = 0.05})));
    const auto file_count = std::distance(std::filesystem::directory_iterator(folder / name), {});
    return std::tuple(result, stopping.stopped_epoch(), stopping.best_epoch(), file_count,
                      read_file(folder / name / "log.csv"));
  };
  const auto unbroken = run_in("unbroken", {});
  ASSERT_TRUE(std::get<1>(unbroken)) << "the run must stop early for this test to show anything";
  // Each crash comes after the end of an epoch that its checkpoint does not have.
  for (std::int64_t epoch = 1; epoch <= *std::get<1>(unbroken); ++epoch) {
    EXPECT_THROW(run_in("broken", {backup(3), crash_at(6 * epoch + 1)}), Crash);
  }
  EXPECT_EQ(run_in("broken", {backup(3)}), unbroken);
  std::filesystem::remove(folder / "broken" / "log.csv");
  EXPECT_EQ(run_in("broken", {backup(3)}), unbroken);
}

TEST_F(Resume, ARunThatACallbackStoppedStaysStopped) {
  const AtStep stopper(8, [](Progress& progress) { progress.stop_training = true; });
  EXPECT_THROW(run({backup(), AtStep(stopper), signal_at(8)}), Interrupted);
  EXPECT_EQ(run({backup()}), run({AtStep(stopper)}));
}

TEST_F(Resume, AFinishedRunTrainsNoMoreUnlessGivenMoreEpochs) {
  const Result first = run({backup()});
  Events events;
  EXPECT_EQ(run({backup(), events}), first);
  EXPECT_EQ(events.steps, 0);
  options.epochs = 2;
  EXPECT_TRUE(rejects([&] { run({backup()}); }, {"reached epoch 3", "ends with epoch 2"}));
  options.epochs = 4;
  EXPECT_EQ(run({BackupAndRestore(folder / "run")}), run({}));
  EXPECT_EQ(files(), Names());
}

TEST_F(Resume, TheLastCheckpointStaysUntilTheModelIsSaved) {
  const BackupAndRestore plain(folder / "run");
  const Result unbroken = run({});
  {
    const Model model = make_model();
    run({BackupAndRestore(plain)}, model);
    EXPECT_THROW(model.save(folder / "absent" / "m.keras"), InputError);
  }
  const auto crash_before_saving = [&] {
    const Model model = make_model(2);
    run({BackupAndRestore(plain)}, model);
    throw Crash();
  };
  EXPECT_THROW(crash_before_saving(), Crash);

  Events events;
  const Model model = make_model(3);
  EXPECT_EQ(run({BackupAndRestore(plain), events}, model), unbroken);
  EXPECT_EQ(events.steps, 0);
  EXPECT_EQ(files(), Names{"step-000000000018-epoch-000003.ckpt"});
  model.save(folder / "m.keras");
  EXPECT_EQ(files(), Names());
}

TEST_F(Resume, AProgramsNextRunInTheFolderStartsAfresh) {
  const Model first = make_model(1);
  run({BackupAndRestore(folder / "run")}, first);
  EXPECT_EQ(run({backup()}, make_model(2)), run({}, make_model(2)));
  first.save(folder / "first.keras");
  EXPECT_EQ(files().size(), 1) << "that is the second run's";
}

TEST_F(Resume, AHangUpOrAClosedPipeSavesUnlessTheProgramIgnoresIt) {
  int step = 0;
  for (const int number : {SIGHUP, SIGPIPE}) {
    const auto previous = std::signal(number, SIG_DFL);
    EXPECT_THROW(run({backup(), signal_at(++step, number)}), Interrupted);
    std::signal(number, previous);
  }
  const auto previous = std::signal(SIGHUP, SIG_IGN);
  EXPECT_EQ(run({backup(), signal_at(5, SIGHUP)}), run({}));
  std::signal(SIGHUP, previous);
  EXPECT_TRUE(log.has("epoch 1, step 2")) << log.text();
}

TEST_F(Resume, DamageAnywhereFallsBackToTheOneBefore) {
  const Result unbroken = run({backup(4)});
  const std::filesystem::path last = latest();
  const std::string whole = read_file(last);
  std::vector<std::string> damaged{"", whole.substr(0, whole.size() / 2), whole.substr(0, whole.size() - 1)};
  for (const std::size_t place : {0UL, 8UL, 22UL, 100UL, whole.size() - 100, whole.size() - 1}) {
    damaged.push_back(whole);
    damaged.back()[place] ^= 4;
  }
  for (const std::string& contents : damaged) {
    write_file(last, contents);
    const CapturedLog warnings;
    EXPECT_EQ(run({backup(4)}), unbroken);
    EXPECT_TRUE(warnings.has(last.string() + " is damaged") && warnings.has("epoch 3, step 4")) << warnings.text();
  }
  for (const std::string& name : files()) write_file(folder / "run" / name, "nothing");
  EXPECT_TRUE(rejects([&] { run({backup()}); }, {"is damaged", "no earlier checkpoint"}));
}

TEST_F(Resume, AFullDiskLeavesTheOldOneWhole) {
  EXPECT_THROW(run({backup(), signal_at(2)}), Interrupted);
  const Names before = files();
  rlimit unlimited{};
  getrlimit(RLIMIT_FSIZE, &unlimited);
  const rlimit small{std::filesystem::file_size(latest()) / 2, unlimited.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  std::string error;
  try {
    run({backup(4), signal_at(10)});
  } catch (const Error& thrown) {
    error = thrown.what();
  }
  setrlimit(RLIMIT_FSIZE, &unlimited);
  std::signal(SIGXFSZ, handler);

  EXPECT_TRUE(log.has("a checkpoint was not saved")) << log.text();
  EXPECT_NE(error.find("epoch 2, step 4, with no new checkpoint: cannot write"), std::string::npos) << error;
  EXPECT_EQ(files(), before);
  EXPECT_EQ(run({backup()}), run({}));
}

TEST_F(Resume, WeightsThatAreNotFiniteNeverReplaceACheckpoint) {
  const AtStep diverge(5, [](Progress& progress) {
    const Weight bias = progress.model.weights().back();
    bias.assign(Array::full(bias.shape(), std::numeric_limits<double>::quiet_NaN()));
  });
  run({backup(1), AtStep(diverge), TerminateOnNaN()});
  EXPECT_TRUE(log.has("holds NaN or infinity")) << log.text();
  EXPECT_EQ(files().back(), "step-000000000004-epoch-000000.ckpt");
}

TEST_F(Resume, AnotherModelOrOtherDataIsRefusedBeforeAnythingIsWritten) {
  run({backup()});
  const auto refused = [&](const Model& model, const std::string& why) {
    return rejects([&] { run({CSVLogger(folder / "log.csv"), backup()}, model); }, {"another run", why});
  };
  EXPECT_TRUE(refused(make_model(1, 0.4), "rate: 0.3 against 0.4"));
  EXPECT_TRUE(refused(make_model(1, 0.3, SGD()), "model/optimizer/class"));
  data = Dataset::from_arrays(x, y).shuffle().batch(4);
  EXPECT_TRUE(refused(make_model(), "data/batch_size: 8 against 4"));
  data = Dataset::from_arrays(x, y).batch(8);
  EXPECT_TRUE(refused(make_model(), "data/first_batch"));
  y.mutable_values()[42] += 1;
  data = Dataset::from_arrays(x, y).shuffle().batch(8);
  EXPECT_TRUE(refused(make_model(), "data/arrays/1"));
  EXPECT_FALSE(std::filesystem::exists(folder / "log.csv"));
}

TEST_F(Resume, ASecondRunOnTheFolderIsRefused) {
  bool refused = false;
  run({backup(), AtStep(2, [&](Progress&) { refused = rejects([&] { run({backup()}); }, {"another run is using"}); })});
  EXPECT_TRUE(refused);
}

TEST_F(Resume, TheProgramsSignalHandlerIsPutBack) {
  static int handled = 0;
  const auto previous = std::signal(SIGTERM, [](int) { ++handled; });
  EXPECT_THROW(run({backup(), signal_at(1)}), Interrupted);
  EXPECT_EQ(handled, 0);
  run({BackupAndRestore(folder / "run", {.handle_signals = false}), signal_at(2)});
  EXPECT_EQ(handled, 1);
  std::signal(SIGTERM, previous);
}

}  // namespace
}  // namespace kerata::test
