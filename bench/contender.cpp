// Kerata as a contender. It trains or predicts in the rounds that contenders.py asks for, as peers/task.py has the
// peers do.
//
// Usage: bench_contender MODEL.keras DATA.npz f32|bf16|predictor|predict|serve|int8 BATCH_SIZE WARMUP_STEPS THREADS

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include "kerata/kerata.h"
#include "kerata/predictor.h"

namespace {

using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;

std::int64_t peak_memory_bytes() {
  std::ifstream status("/proc/self/status");
  std::int64_t kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:" && status >> kibibytes) return kibibytes * 1024;
  }
  throw kerata::Error("cannot read the peak memory from /proc/self/status");
}

// Answers after the warm-up and after each round, and then waits to be told the next round's seconds.
class Rounds {
 public:
  Rounds(std::int64_t warmup, std::int64_t weights) : warmup_(warmup), weights_(weights) {}

  // Gives false when there is no further round.
  bool end_lap(std::int64_t total_steps, double loss = 0) {
    const Clock::time_point now = Clock::now();
    step_ms_.push_back(Milliseconds(now - lap_start_).count() / static_cast<double>(total_steps - steps_));
    steps_ = total_steps;
    lap_start_ = now;
    if (steps_ < warmup_ || now - round_start_ < round_) return true;

    answer(loss);
    double seconds = 0;
    if (!(std::cin >> seconds)) return false;
    round_ = Milliseconds(seconds * 1000);
    step_ms_.clear();
    lap_start_ = round_start_ = Clock::now();
    return true;
  }

 private:
  void answer(double loss) {
    std::ranges::sort(step_ms_);
    const double median = (step_ms_[(step_ms_.size() - 1) / 2] + step_ms_[step_ms_.size() / 2]) / 2;
    fmt::println(
        R"({{"version": "Kerata {}", "weights": {}, "steps": {}, "step_ms": {}, "loss": {}, "peak_memory_bytes": {}}})",
        kerata::version(), weights_, steps_, median, loss, peak_memory_bytes());
    std::fflush(stdout);
  }

  std::int64_t warmup_, weights_, steps_ = 0;
  Milliseconds round_{0};
  Clock::time_point round_start_ = Clock::now(), lap_start_ = round_start_;
  std::vector<double> step_ms_;  // The mean of each lap of this round.
};

// Laps end where `fit` pauses by itself, so that it runs just as it would unwatched.
class Laps : public kerata::Callback {
 public:
  explicit Laps(Rounds& rounds) : rounds_(&rounds) {}

  void on_progress(kerata::Progress& progress) override {
    progress.stop_training = !rounds_->end_lap(progress.total_steps, progress.logs()["loss"]);
  }

 private:
  Rounds* rounds_;
};

// A lap predicts each of the first rows in turn.
template <class Predict>
void predict_rows(Rounds& rounds, const Predict& predict) {
  constexpr std::int64_t kRows = 100;
  for (std::int64_t row = 0;;) {
    predict(row++ % kRows);
    if (row % kRows == 0 && !rounds.end_lap(row)) return;
  }
}

// A lap is one call. The calls go round the first rows, which are also int8's samples.
void serve(Rounds& rounds, const kerata::Model& model, const kerata::Array& all, std::int64_t rows, bool in_int8) {
  constexpr std::int64_t kServedRows = 64;
  const kerata::Array x = all.slice(0, kServedRows);
  const kerata::Predictor predictor(model,
                                    {.threads = 0, .int8_samples = in_int8 ? kerata::Arrays(x) : kerata::Arrays()});
  std::vector<float> y(rows * predictor.outputs().front().shape.elements());
  const std::size_t call_bytes = x.slice(0, rows).bytes().size();
  std::int64_t calls = 0;
  do {
    predictor.predict({x.bytes().subspan(calls * call_bytes % x.bytes().size(), call_bytes), x.dtype()}, y);
  } while (rounds.end_lap(++calls, y.front()));
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() != 6) throw kerata::InputError("expected MODEL DATA MODE BATCH_SIZE WARMUP_STEPS THREADS");
  const std::string& mode = arguments[2];
  kerata::set_num_threads(std::stoi(arguments[5]));
  kerata::set_random_seed(0);
  kerata::Model model = kerata::load_model(arguments[0]);
  const auto data = kerata::load_npz(arguments[1]);
  const kerata::Array &x = data.at("x"), &y = data.at("y");
  Rounds rounds(std::stoll(arguments[4]), model.count_params());

  if (mode == "predictor") {
    const kerata::Predictor predictor(model);
    const std::span<const float> inputs = x.values();
    const std::int64_t width = x.shape()[1];
    std::vector<float> outputs(y.shape()[1]);
    predict_rows(rounds, [&](std::int64_t row) { predictor.predict(inputs.subspan(row * width, width), outputs); });
  } else if (mode == "serve" || mode == "int8") {
    serve(rounds, model, x, std::stoll(arguments[3]), mode == "int8");
  } else if (mode == "predict") {
    predict_rows(rounds, [&](std::int64_t row) { model.predict(x.slice(row, row + 1)); });
  } else {
    model.set_precision(mode == "bf16" ? kerata::Precision::BF16 : kerata::Precision::F32);
    model.fit(kerata::Dataset::from_arrays(x, y).shuffle().repeat().batch(std::stoll(arguments[3])),
              {.verbose = 0, .callbacks = {Laps(rounds)}, .steps_per_epoch = 1'000'000'000});
  }
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
