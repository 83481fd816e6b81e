#include "backends/cpu/serving/row_function.h"
#include <bit>
#include <exception>
#include <utility>

namespace kerata::backends::cpu {
namespace {

std::int64_t power_of_two_up_to(std::int64_t count) {
  return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(count)));
}

}  // namespace

std::vector<std::int64_t> row_counts(const RowOptions& options) {
  std::vector<std::int64_t> counts;
  for (std::int64_t rows = options.most_rows; rows > 0;
       rows = options.mixes_rows ? rows - 1 : power_of_two_up_to(rows - 1))
    counts.push_back(rows);
  return counts;
}

RowFunction::RowFunction(RowGraphs graphs, const RowOptions& options)
    : graphs_(std::move(graphs)), options_(options), pool_(options.threads) {
  for (int i = 0; i < options.callers + options.threads - 1; ++i) prepared_.push_back(make_lane());
}

RowFunction::~RowFunction() {
  for (const Lane* lane = added_; lane != nullptr;) delete std::exchange(lane, lane->next);
}

std::unique_ptr<Lane> RowFunction::make_lane() const {
  if (options_.most_programs > 0) return std::make_unique<Lane>(graphs_, options_.most_programs);
  auto lane = std::make_unique<Lane>(graphs_, SIZE_MAX);
  const std::int64_t best = lane->program({}, 1).costs.best_rows;
  for (const std::int64_t rows : row_counts(options_)) {
    if (rows <= best || options_.mixes_rows) lane->program({}, rows);
  }
  return lane;
}

Lane& RowFunction::claim_lane() const {
  // A thread goes back to its last lane, which has its programs, and whose memory is in its cache.
  static std::atomic<std::size_t> threads_seen = 0;
  thread_local std::size_t own = threads_seen++;
  for (std::size_t i = 0; i < prepared_.size(); ++i) {
    if (Lane& lane = *prepared_[(own + i) % prepared_.size()]; lane.try_claim()) {
      own += i;
      return lane;
    }
  }
  for (Lane* lane = added_; lane != nullptr; lane = lane->next) {
    if (lane->try_claim()) return *lane;
  }
  Lane* lane = make_lane().release();
  lane->try_claim();
  while (!added_.compare_exchange_weak(lane->next, lane)) {
  }
  return *lane;
}

RowFunction::Call::Call(const RowFunction& function, std::span<const std::int64_t> sizes)
    : function_(function),
      sizes_(sizes),
      lane_(&function.claim_lane(), [](Lane* lane) { lane->release(); }),
      of_one_row_(&lane_->program(sizes, 1)) {}

void RowFunction::Call::run(std::int64_t rows, const RowArrays& arrays) {
  const RowOptions& options = function_.options_;
  const RowCosts costs = of_one_row_->costs;
  const std::int64_t threads = options.threads, share = rows / threads;
  const bool is_shared = threads > 1 && rows >= costs.least_shared_rows;
  ThreadPool* pool = is_shared ? &function_.pool_ : nullptr;
  if (options.mixes_rows) return run_in_groups(arrays, 0, rows, options.most_rows, pool);
  // Threads that take their own rows never wait for each other, but each reads all the weights.
  const std::int64_t best = std::min(costs.best_rows, options.most_rows);
  const bool is_even = rows % threads == 0 || share >= 4;
  if (is_shared && is_even && share >= std::max<std::int64_t>(best / 4, 1))
    return share_rows(arrays, rows, std::min(best, power_of_two_up_to(share)));
  run_in_groups(arrays, 0, rows, is_shared ? std::min(best * power_of_two_up_to(threads), options.most_rows) : best,
                pool);
}

void RowFunction::Call::run_in_groups(const RowArrays& arrays, std::int64_t first, std::int64_t rows, std::int64_t most,
                                      ThreadPool* pool) {
  for (const std::int64_t end = first + rows; first < end; first += rows) {
    rows = std::min(most, end - first);
    if (rows < most && !function_.options_.mixes_rows) rows = power_of_two_up_to(rows);
    lane_->run(lane_->program(sizes_, rows, pool != nullptr ? pool->size() : 1), arrays, first, pool);
  }
}

void RowFunction::Call::share_rows(const RowArrays& arrays, std::int64_t rows, std::int64_t group) {
  std::atomic<bool> has_failed = false;
  std::exception_ptr failure;
  function_.pool_.run(divide_up(rows, group), [&](std::int64_t task, int worker) {
    try {
      const std::int64_t first = task * group, count = std::min(group, rows - first);
      if (worker == 0) return run_in_groups(arrays, first, count, group, nullptr);
      Call(function_, sizes_).run_in_groups(arrays, first, count, group, nullptr);
    } catch (...) {
      if (!has_failed.exchange(true)) failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace kerata::backends::cpu
