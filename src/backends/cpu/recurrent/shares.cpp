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
  // Enough to use each weight often and to make the products of its gradient deep, but few enough for a core's caches.
  constexpr std::int64_t kMostGroupRows = 48, kChunkRecords = 144;
  group_rows = even_piece(task_rows, kMostGroupRows, kTileRows);
  chunk_records = std::min(kChunkRecords / group_rows, r.steps) * group_rows;
}

// The costs are those of a step, in the time of a multiply-add.
bool beats_scan(const Recurrence& r, const Settings& settings) {
  constexpr double kCachedWeights = 1 << 17, kMostWeights = 1 << 21, kScanSlowness = 1.25, kScanStep = 100'000;
  const double weights = input_work(r) + state_work(r);
  const bool on_matrix_unit = settings.precision == Precision::BF16 && settings.matrix_unit;
  if (weights > (on_matrix_unit ? kCachedWeights / 8 : kMostWeights)) return false;

  // Reading the weights takes as long as multiplying some rows by them.
  const auto cost = [&](std::int64_t rows, std::int64_t least_rows) {
    return static_cast<double>(rows) * input_work(r) + static_cast<double>(std::max(rows, least_rows)) * state_work(r);
  };
  const double own = cost(Shares(r, settings.threads).task_rows, state_work(r) <= kCachedWeights ? 3 : 6);
  return own <= kScanStep + kScanSlowness * cost(r.batch, 6) / settings.threads;
}

}  // namespace kerata::backends::cpu::recurrent
