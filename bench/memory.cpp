// bench_memory [STEPS [MODELS [DEVICE]]]: trains nonneg for a million steps, then makes, uses and drops a thousand
// models. It prints the memory in use after each tenth of either, and fails if that grows.

#include <fmt/format.h>
#include <malloc.h>
#include <unistd.h>

#include <cmath>
#include <fstream>
#include <span>
#include <string>
#include <vector>

#include "kerata/predictor.h"
#include "kerata/reference_models.h"

namespace {

constexpr std::int64_t kLaps = 10;  // After one that warms up.

struct Usage {
  std::int64_t resident = 0, heap = 0;

  static Usage now() {
#if __GLIBC_PREREQ(2, 33)
    const auto info = mallinfo2();
#else
    const auto info = mallinfo();
#endif
    std::int64_t mapped_pages = 0, resident_pages = 0;
    std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
    return {resident_pages * sysconf(_SC_PAGESIZE), static_cast<std::int64_t>(info.uordblks + info.hblkhd)};
  }
};

class Watch final : public kerata::Callback {
 public:
  Watch(const char* unit, std::int64_t lap) : unit_(unit), lap_(lap) {
    fmt::println("{:>10} {:>12} {:>12}", unit, "resident kB", "malloc kB");
  }

  void on_epoch_end(kerata::Progress& /*progress*/, kerata::Logs& /*logs*/) override { end_lap(); }

  void end_lap() {
    last_ = Usage::now();
    if (laps_ == 0) first_ = last_;
    fmt::println("{:>10} {:>12} {:>12}", lap_ * laps_++, last_.resident / 1000, last_.heap / 1000);
    std::fflush(stdout);
  }

  // malloc counts the freed blocks that it caches, unless GLIBC_TUNABLES=glibc.malloc.tcache_count=0, and the system
  // gives it pages in large pieces.
  bool stayed_flat() const {
    constexpr std::int64_t kHeapSlack = 64'000, kResidentSlack = 4'000'000;
    const std::int64_t resident = last_.resident - first_.resident, heap = last_.heap - first_.heap;
    const bool flat = laps_ > kLaps && resident <= kResidentSlack && heap <= kHeapSlack;
    fmt::println("{} over {} {}: resident {:+} kB, malloc {:+} kB\n", flat ? "flat" : "GROWS", lap_ * kLaps, unit_,
                 resident / 1000, heap / 1000);
    return flat;
  }

 private:
  const char* unit_;
  std::int64_t lap_, laps_ = 0;
  Usage first_, last_;
};

kerata::Array waves(const kerata::Shape& shape) {
  std::vector<float> values(shape.elements());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = std::abs(std::sin(static_cast<float>(i)));
  return {shape, values};
}

bool training_stays_flat(std::int64_t steps) {
  const std::int64_t lap = (steps + kLaps - 1) / kLaps;
  Watch watch("steps", lap);
  kerata::reference_model("nonneg").model.fit(
      waves({1000, 57}), waves({1000, 3}),
      {.epochs = kLaps + 1, .verbose = 0, .callbacks = {watch}, .steps_per_epoch = lap});
  return watch.stayed_flat();
}

void make_use_and_drop(const char* name, const kerata::Array& x, const kerata::Array& y) {
  kerata::Model model = kerata::reference_model(name, {.max_width = 8}).model;
  model.fit(x, y, {.verbose = 0, .validation_data = {x, y}});
  kerata::model_from_json(model.to_json()).predict(x);
  const kerata::Predictor predictor(model);
}

bool models_stay_flat(std::int64_t models) {
  const std::int64_t pairs = (models + 2 * kLaps - 1) / (2 * kLaps);
  Watch watch("models", 2 * pairs);
  for (std::int64_t lap = 0; lap <= kLaps; ++lap) {
    for (std::int64_t pair = 0; pair < pairs; ++pair) {
      make_use_and_drop("nonneg", waves({4, 57}), waves({4, 3}));
      make_use_and_drop("convnet", waves({4, 28, 28, 1}), kerata::Array::zeros({4}));
    }
    watch.end_lap();
  }
  return watch.stayed_flat();
}

}  // namespace

int main(int argc, char** argv) try {
  const std::span arguments(argv, argc);
  const std::int64_t steps = argc > 1 ? std::stoll(arguments[1]) : 1'000'000;
  const std::int64_t models = argc > 2 ? std::stoll(arguments[2]) : 1000;
  if (steps < 1 || models < 1) throw std::invalid_argument("STEPS and MODELS must be at least 1");
  const auto on = kerata::device(argc > 3 ? arguments[3] : "cpu");
  const bool training_is_flat = training_stays_flat(steps);
  return models_stay_flat(models) && training_is_flat ? 0 : 1;
} catch (const std::exception& error) {
  fmt::println(stderr, "{}", error.what());
  return 2;
}
