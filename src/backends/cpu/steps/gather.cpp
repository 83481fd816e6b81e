#include <cstring>
#include <utility>

#include "backends/cpu/steps/expression.h"
#include "backends/cpu/steps/row_indices.h"
#include "backends/cpu/steps/steps.h"

namespace kerata::backends::cpu {
namespace {

// With an epilogue, a batch is gathered, converted and scaled in one pass.
class Gatherer {
 public:
  Gatherer(StepBuilder& step, const Group& group)
      : table_(step.read(group.anchor->operands[0])),
        indices_(step, *group.anchor),
        epilogue_(step, group),
        run_{.dtype = group.anchor->dtype(),
             .sizes = {std::max(indices_.width, kStaged)},
             .strides = {1},
             .period = std::max(indices_.width, kStaged)},
        staging_(step.reserve_scratch((kStaged + simd::kGranule) * 4)),
        picked_(step.reserve_scratch(has_short_rows() ? (kStaged + simd::kGranule) * 4 : 0)) {}

  void operator()(const Frame& frame) const {
    const std::int64_t row_bytes = indices_.row_bytes;
    if (row_bytes == 0) return;
    const std::optional<Place> home = epilogue_.only_stores_to();
    const std::int64_t cost = home ? divide_up(row_bytes, 4) : indices_.width * divide_up(epilogue_.cost(), 4);
    epilogue_.for_each_range(frame, indices_.batches * indices_.count, cost, 1,
                             [&](Evaluator& evaluator, std::int64_t begin, std::int64_t end, std::byte* scratch) {
                               if (home) return copy(frame, begin, end, frame.at(*home) + begin * row_bytes);
                               evaluate(frame, evaluator, begin, end, scratch);
                             });
  }

 private:
  static constexpr std::int64_t kStaged = 2048;

  // The processor overlaps the loads of many such rows by itself, and a call for each would cost more than its copy.
  bool has_short_rows() const { return indices_.row_bytes < kCacheLine; }

  // The rows of a shuffled batch are far apart, and the hardware cannot guess the next.
  template <class Use>
  void for_each_long_row(const Frame& frame, std::int64_t begin, std::int64_t end, const Use& use) const {
    constexpr std::int64_t kBytesAhead = 4096, kBytesOfRow = 1024;
    const std::int64_t fetched = std::min(indices_.row_bytes, kBytesOfRow);
    const std::int64_t ahead = kBytesAhead / (fetched + kCacheLine);
    std::int64_t coming = begin;
    indices_.for_each(frame, begin, end, [&](std::int64_t i, std::int64_t row) {
      for (; coming < std::min(i + ahead, end); ++coming) {
        const std::byte* next = frame.at(table_) + indices_.row(frame, coming) * indices_.row_bytes;
        for (std::int64_t at = 0; at < fetched + kCacheLine; at += kCacheLine) {
          __builtin_prefetch(next + std::min(at, fetched));
        }
      }
      use(frame.at(table_) + row * indices_.row_bytes);
    });
  }

  void copy(const Frame& frame, std::int64_t begin, std::int64_t end, std::byte* to) const {
    if (!has_short_rows()) {
      return for_each_long_row(frame, begin, end, [&](const std::byte* row) {
        std::memcpy(std::exchange(to, to + indices_.row_bytes), row, indices_.row_bytes);
      });
    }
    visit_byte_count(indices_.row_bytes, [&](auto bytes) {
      indices_.for_each(frame, begin, end, [=, table = frame.at(table_)](std::int64_t i, std::int64_t row) {
        std::memcpy(to + (i - begin) * bytes, table + row * bytes, bytes);
      });
    });
  }

  void evaluate(const Frame& frame, Evaluator& evaluator, std::int64_t begin, std::int64_t end,
                std::byte* scratch) const {
    auto* staged = reinterpret_cast<float*>(scratch + staging_);
    const std::int64_t width = indices_.width;
    std::int64_t first = begin * width, filled = 0;
    const auto stage = [&](const std::byte* elements, std::int64_t count) {
      for (std::int64_t done = 0; done < count;) {
        const std::int64_t piece = std::min(count - done, kStaged - filled);
        transfers_->gather(run_, elements, done, piece, reinterpret_cast<std::byte*>(staged + filled));
        done += piece;
        filled += piece;
        if (filled == kStaged) evaluator.run(std::exchange(first, first + kStaged), std::exchange(filled, 0), staged);
      }
    };
    if (has_short_rows()) {
      for (std::int64_t i = begin, rows = 0; i < end; i += rows) {
        rows = std::min(kStaged / width, end - i);
        copy(frame, i, i + rows, scratch + picked_);
        stage(scratch + picked_, rows * width);
      }
    } else {
      for_each_long_row(frame, begin, end, [&](const std::byte* row) { stage(row, width); });
    }
    evaluator.run(first, filled, staged);
  }

  Place table_;
  RowIndices indices_;
  Expression epilogue_;
  const simd::Transfers* transfers_ = &simd::transfers();
  simd::Walk run_;  // Through elements that lie side by side.
  std::int64_t staging_, picked_;
};

void lower_gather(Lowering& lowering, const Group& group) {
  StepBuilder step(lowering, group);
  step.finish(Gatherer(step, group));
}

}  // namespace

extern const Kernel kGatherKernel{.lower = lower_gather,
                                  .takes_epilogue = [](const graph::Node& node) { return node.type.bytes() > 0; }};

}  // namespace kerata::backends::cpu
