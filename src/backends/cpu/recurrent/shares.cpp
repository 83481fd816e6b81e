// How a recurrence is shared among threads, and where a scan does that better.

#include "backends/cpu/recurrent/recurrence.h"

namespace kerata::backends::cpu::recurrent {
namespace {

// The multiply-adds of one row at one step.
double input_work(const Recurrence& r) { return static_cast<double>(r.features * r.gates() * r.units); }
double state_work(const Recurrence& r) { return static_cast<double>(r.units * r.gates() * r.units); }

}  // namespace

Shares::Shares(const Recurrence& r, int threads) {
  // Each task has its own sums for the weights' gradients. So it takes enough records to outweigh those, in time and in
  // memory, and enough work to repay a thread.
  constexpr std::int64_t kLeastWork = 1 << 18, kTileRows = 6;
  const std::int64_t depth = r.features + r.units;
  const std::int64_t least_records = std::max(depth / 2, kLeastWork / (depth * r.gates() * r.section));
  task_rows = std::min(r.batch, std::max(divide_up(r.batch, threads), divide_up(least_records, r.steps)));
  tasks = divide_up(r.batch, task_rows);
  task_rows = divide_up(r.batch, tasks);
  constexpr std::int64_t kMostGroupRows = 48;
  group_rows = even_piece(task_rows, kMostGroupRows, kTileRows);
  chunk_records = std::min(kMostChunkRecords / group_rows, r.steps) * group_rows;
}

// The costs are those of one step, in the time of a multiply-add. Weights that do not fit a core's caches leave little
// to gain, and the largest nothing that would repay each task's copy of their gradients.
bool beats_scan(const Recurrence& r, const Settings& settings) {
  constexpr double kCachedWeights = 1 << 17, kMostWeights = 1 << 20, kStepOfScan = 100'000, kPackingOfWeight = 16;
  const double weights = input_work(r) + state_work(r);
  const bool on_matrix_unit = settings.precision == Precision::BF16 && settings.matrix_unit;
  if (weights > (on_matrix_unit ? kCachedWeights / 8 : kMostWeights)) return false;

  // Reading the weights takes as long as multiplying some rows by them.
  const auto cost = [&](std::int64_t rows, std::int64_t least_rows) {
    return static_cast<double>(rows) * input_work(r) + static_cast<double>(std::max(rows, least_rows)) * state_work(r);
  };
  const std::int64_t rows = Shares(r, settings.threads).task_rows;
  const double products_of_scan = cost(r.batch, 6) / settings.threads;
  if (state_work(r) <= kCachedWeights) return cost(rows, 3) <= kStepOfScan + 1.25 * products_of_scan;
  const double packing = rows > 1 ? kPackingOfWeight * weights / static_cast<double>(r.steps) : 0;
  return cost(rows, 6) + packing <= kStepOfScan + 1.05 * products_of_scan;
}

}  // namespace kerata::backends::cpu::recurrent
