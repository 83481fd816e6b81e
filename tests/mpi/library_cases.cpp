// Run on three ranks by processes_test.py. Each rank compares what all do together with what it does alone.

#include <mpi.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>

#include "kerata/kerata.h"
#include "support/sharded_model.h"
#include "support/testing.h"

namespace kerata::test {
namespace {

// The second layer's gradient fills more than a bucket.
Model make_model(std::uint64_t seed, const Strategy& strategy) {
  set_random_seed(seed);
  Sequential model{Input({6}),
                   Dense(600, {.activation = "tanh", .kernel_regularizer = L2(0.01)}),
                   BatchNormalization(),
                   Dropout(0.2),
                   Dense(500, {.activation = "tanh"}),
                   Dense(1)};
  model.compile({.optimizer = SGD({.learning_rate = 0.002, .clipnorm = 1}), .loss = "mse", .metrics = {"mae"}});
  return model.to(strategy);
}

class Ranks : public ::testing::Test {
 protected:
  // The other ranks start from other weights and seeds, as those of a program that sets no seed do.
  Model together() const { return make_model(1 + mpi::rank(), strategy); }
  static Model alone() { return make_model(1, Strategy(Placement())); }

  void expect_agreement(const Dataset& data) const {
    Model all = together(), one = alone();
    const Arrays initial = one.get_weights();
    const FitOptions options{.epochs = 2, .verbose = 0, .validation_data = data};
    const History actual = all.fit(data, options), expected = one.fit(data, options);
    EXPECT_LT(relative_error(change(initial, all.get_weights()), change(initial, one.get_weights())), kChangeTolerance);
    for (const std::string& name : expected.names()) {
      EXPECT_NEAR(actual[name].back() / expected[name].back(), 1, kOutputTolerance) << name;
    }
  }

  Batch row(std::int64_t number) const { return {x.slice(number, number + 1), y.slice(number, number + 1), {}}; }

  Strategy strategy = Strategy::mpi();
  Array x = random_array({49, 6}, 1), y = random_array({49}, 2);  // In batches of 16, the last has one row.
};

TEST_F(Ranks, AgreeWithOneWhenSharded) {
  expect_agreement_with_cpu(strategy.sharded(Sharding::Optimizer));
  expect_agreement_with_cpu(strategy.sharded(Sharding::Weights));
}

TEST_F(Ranks, AgreeWithOneOnArraysAndStreams) {
  ASSERT_EQ(strategy.num_replicas(), 3);
  expect_agreement(Dataset::from_arrays(x, y).shuffle().batch(16));
  const Dataset stream = Dataset::from_stream(
      [&] { return [&, next = 0]() mutable { return next < 49 ? std::optional(row(next++)) : std::nullopt; }; });
  expect_agreement(stream.shuffle(10).batch(16).prefetch());
  expect_agreement(stream.batch(16).repeat(2));
}

TEST_F(Ranks, LoadOnlyTheirOwnRows) {
  std::atomic<int> loads = 0;
  const Dataset data = Dataset::from_index(48, [&](std::int64_t number) {
    ++loads;
    return row(number);
  });
  struct Count : Callback {
    void on_epoch_end(Progress& /*progress*/, Logs& /*logs*/) override { by_epoch.push_back(loads->exchange(0)); }
    std::atomic<int>* loads = nullptr;
    std::vector<int> by_epoch;
  } count;
  count.loads = &loads;
  together().fit(data.shuffle().batch(12), {.epochs = 2, .verbose = 0, .callbacks = {count}});
  EXPECT_EQ(count.by_epoch.back(), mpi::rank() == 0 ? 16 : 17);  // And one row to pad with.

  loads = 0;
  int batches = 0;
  for ([[maybe_unused]] const DistributedBatch& batch : strategy.distribute(data.shuffle().batch(12))) ++batches;
  EXPECT_EQ(batches, 4);
  EXPECT_EQ(loads, mpi::rank() == 0 ? 16 : 17);
}

TEST_F(Ranks, AllGetEveryPredictionInOrder) {
  Model all = together(), one = alone();
  for (const std::int64_t rows : {1, 7, 33}) {
    EXPECT_LT(relative_error(all.predict(x.slice(0, rows)), one.predict(x.slice(0, rows))), kOutputTolerance) << rows;
  }
}

TEST_F(Ranks, RunALoopOfOnesOwn) {
  const Variable total(Array::scalar(mpi::rank()));
  const auto step = function([&](const Tensor& rows, const Tensor& valid) {
    const Tensor own = sum(where(valid, rows, 0.0));
    total.assign(total + all_reduce(own));
    return own;
  });
  double reduced = 0;
  for (const DistributedBatch& batch : strategy.distribute(Dataset::from_arrays(y).shuffle().batch(16))) {
    reduced += strategy.reduce(ReduceOp::Sum, strategy.run(step, batch.x[0], batch.valid)).item();
  }
  EXPECT_NEAR(reduced, sum(y).item(), 1e-5);
  EXPECT_NEAR(total.to_array().item(), reduced, 1e-5);

  const auto ids = function([](const Tensor& one) { return one * cast(replica_id(), DType::Float32); });
  EXPECT_EQ(strategy.gather(strategy.run(ids, Array({1}, {1}))).to_array(), Array({3}, {0, 1, 2}));
}

TEST_F(Ranks, AllStopWhenOneWantsTo) {
  struct StopsOnLastRank : Callback {
    void on_train_batch_end(Progress& progress) override { progress.stop_training |= progress.total_steps == 6; }
  };
  FitOptions options{.batch_size = 16, .epochs = 5, .verbose = 0};
  if (mpi::rank() == 2) options.callbacks = {StopsOnLastRank()};
  Model model = together();
  model.fit(x, y, options);
  EXPECT_EQ(model.optimizer().iterations().to_array().item(), 6);
}

TEST_F(Ranks, OnlyTheFirstWritesAndOneSignalStopsAll) {
  struct SignalsOnSecondRank : Callback {
    void on_train_batch_end(Progress& progress) override {
      if (progress.total_steps == 6 && mpi::rank() == 1) raise(SIGTERM);
    }
  };
  const TemporaryFolder folder;  // Each rank has its own.
  const FitOptions plain{.batch_size = 16, .epochs = 3, .verbose = 0};
  FitOptions options = plain;
  options.callbacks = {BackupAndRestore(folder / "run"), CSVLogger(folder / "log.csv"), TensorBoard(folder / "events"),
                       ModelCheckpoint(folder / "models/last.keras"), SignalsOnSecondRank()};
  EXPECT_THROW(together().fit(x, y, options), Interrupted);
  Model resumed = together(), unbroken = together();
  EXPECT_EQ(resumed.fit(x, y, options)["loss"], unbroken.fit(x, y, plain)["loss"]);
  EXPECT_EQ(resumed.get_weights(), unbroken.get_weights());
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), mpi::rank() == 0 ? 4 : 0);
}

TEST_F(Ranks, AllThrowIfAStreamEndsSoonerOnOne) {
  for (const int rows : {32, 40}) {
    const Dataset stream = Dataset::from_stream([&] {
      return [&, next = 0]() mutable {
        return next < (mpi::rank() == 1 ? rows : 49) ? std::optional(row(next++)) : std::nullopt;
      };
    });
    EXPECT_TRUE(rejects([&] { together().fit(stream.batch(16), {.verbose = 0}); }, {"the ranks", "data"}));
  }
}

// Run by itself, and expected to fail.
TEST_F(Ranks, DISABLED_OneLeavesEarly) {
  if (mpi::rank() != 1) together().fit(x, y);
}

// Run by itself, to see what is printed.
TEST_F(Ranks, DISABLED_EachLogs) {
  log(LogLevel::Info, "news from " + std::to_string(mpi::rank()));
  log(LogLevel::Warning, "trouble at " + std::to_string(mpi::rank()));
}

// Open MPI's name for the algorithm that its MPI_Iallreduce will use.
std::string sum_algorithm() {
  int threading = 0, index = 0, count = 0, chosen = 0;
  MPI_Query_thread(&threading);
  MPI_T_init_thread(threading, &threading);
  MPI_T_cvar_get_index("coll_libnbc_iallreduce_algorithm", &index);
  MPI_T_cvar_handle variable = MPI_T_CVAR_HANDLE_NULL;
  MPI_T_cvar_handle_alloc(index, nullptr, &variable, &count);
  MPI_T_cvar_read(variable, &chosen);
  MPI_T_cvar_handle_free(&variable);
  MPI_T_enum names = MPI_T_ENUM_NULL;
  MPI_T_cvar_get_info(index, nullptr, nullptr, nullptr, nullptr, &names, nullptr, nullptr, nullptr, nullptr);
  std::array<char, 64> name{};
  int length = name.size();
  MPI_T_enum_get_item(names, chosen, &chosen, name.data(), &length);
  MPI_T_finalize();
  return name.data();
}

// Each of these is run by itself, since MPI starts and ends once in a process.
void train_then_end_mpi() {
  Model model = make_model(1 + mpi::rank(), Strategy::mpi());
  const auto fit = [&] { model.fit(random_array({8, 6}, 1), random_array({8}, 2), {.verbose = 0}); };
  fit();
  const double own = sum(model.get_weights().front()).item();
  double most = 0;
  MPI_Allreduce(&own, &most, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  EXPECT_EQ(own, most);
  const char* named = std::getenv("OMPI_MCA_coll_libnbc_iallreduce_algorithm");
  EXPECT_EQ(sum_algorithm(), named != nullptr ? named : "rabenseifner");
  int threading = 0;
  MPI_Query_thread(&threading);
  EXPECT_EQ(threading, MPI_THREAD_SERIALIZED);
  MPI_Finalize();
  EXPECT_TRUE(rejects(fit, {"MPI_Finalize"}));
}

TEST(DISABLED_TheProgram, StartsAndEndsMpi) {
  int threading = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &threading);
  train_then_end_mpi();
}

TEST(DISABLED_TheProgram, OnlyEndsMpi) { train_then_end_mpi(); }

TEST(DISABLED_TheProgram, EndsMpiTooSoon) {
  MPI_Init(nullptr, nullptr);
  MPI_Finalize();
  EXPECT_TRUE(rejects(Strategy::mpi, {"MPI_Finalize"}));
}

}  // namespace
}  // namespace kerata::test
