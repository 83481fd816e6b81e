// Times predictions of one row of nonneg, by a Predictor and by Model::predict, and prints them as JSON.

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <vector>

#include "kerata/predictor.h"
#include "kerata/reference_models.h"
#include "kerata/version.h"

namespace {

constexpr int kRows = 100, kInputs = 57, kOutputs = 3;

// A lap predicts each row in turn. peers/task.py times the peers in the same way.
template <class Predict>
double median_call_ms(const Predict& predict) {
  constexpr int kWarmupLaps = 5, kLaps = 51;
  std::vector<double> laps;
  for (int lap = -kWarmupLaps; lap < kLaps; ++lap) {
    const auto start = std::chrono::steady_clock::now();
    for (int row = 0; row < kRows; ++row) predict(row);
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    if (lap >= 0) laps.push_back(time.count() / kRows);
  }
  std::ranges::sort(laps);
  return laps[kLaps / 2];
}

}  // namespace

int main() try {
  kerata::Model model = kerata::reference_model("nonneg").model;
  std::vector<float> x(std::size_t{kRows} * kInputs), y(kOutputs);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = std::abs(std::sin(static_cast<float>(i)));
  const kerata::Array rows({kRows, kInputs}, x);

  const kerata::Predictor predictor(model);
  const double predictor_ms =
      median_call_ms([&](std::size_t row) { predictor.predict(std::span(x).subspan(row * kInputs, kInputs), y); });
  const double model_ms = median_call_ms([&](int row) { model.predict(rows.slice(row, row + 1)); });
  fmt::println(R"({{"version": "{}", "weights": {}, "predictor_ms": {}, "model_ms": {}}})", kerata::version(),
               model.count_params(), predictor_ms, model_ms);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
