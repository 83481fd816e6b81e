// The ops that pick rows by index.

#include <cstring>
#include <utility>

#include "backends/cpu/simd/reduce.h"
#include "backends/cpu/steps/expression.h"
#include "backends/cpu/steps/steps.h"

namespace kerata::backends::cpu {
namespace {

// With an epilogue, a batch is gathered, converted and scaled in one pass.
class Gatherer {
 public:
  Gatherer(StepBuilder& step, const Group& group, const graph::Value& table)
      : table_(step.read(table)),
        indices_(step.read(group.anchor->operands[1])),
        epilogue_(step, group),
        count_(group.anchor->shape()[0]),
        last_row_(table->shape()[0] - 1),
        width_(table->shape().slice(1).elements()),
        row_bytes_(width_ * static_cast<std::int64_t>(size_of(table->dtype()))),
        row_{.dtype = table->dtype(), .sizes = {width_}, .strides = {1}, .period = width_},
        staging_(step.reserve_scratch((kStaged + simd::kGranule) * 4)) {}

  void operator()(const Frame& frame) const {
    const std::optional<Place> home = epilogue_.only_stores_to();
    const std::int64_t cost = home ? divide_up(row_bytes_, 4) : width_ * divide_up(epilogue_.cost(), 4);
    epilogue_.for_each_range(frame, count_, cost, 1,
                             [&](Evaluator& evaluator, std::int64_t begin, std::int64_t end, std::byte* scratch) {
                               if (!home) return evaluate(frame, evaluator, begin, end, scratch);
                               for_each_row(frame, begin, end, [&](std::int64_t i, const std::byte* row) {
                                 std::memcpy(frame.at(*home) + i * row_bytes_, row, row_bytes_);
                               });
                             });
  }

 private:
  static constexpr std::int64_t kStaged = 2048;

  // The rows of a shuffled batch are far apart, and the hardware cannot guess the next.
  template <class Use>
  void for_each_row(const Frame& frame, std::int64_t begin, std::int64_t end, const Use& use) const {
    constexpr std::int64_t kBytesAhead = 4096, kBytesOfRow = 1024;
    const std::int64_t fetched = std::min(row_bytes_, kBytesOfRow), ahead = kBytesAhead / (fetched + kCacheLine);
    const auto row = [&](std::int64_t i) {
      return frame.at(table_) +
             std::clamp<std::int64_t>(frame.at<std::int32_t>(indices_)[i], 0, last_row_) * row_bytes_;
    };
    for (std::int64_t i = begin, coming = begin; i < end; ++i) {
      for (; coming < std::min(i + ahead, end); ++coming) {
        for (std::int64_t at = 0; at < fetched + kCacheLine; at += kCacheLine) {
          __builtin_prefetch(row(coming) + std::min(at, fetched));
        }
      }
      use(i, row(i));
    }
  }

  void evaluate(const Frame& frame, Evaluator& evaluator, std::int64_t begin, std::int64_t end,
                std::byte* scratch) const {
    auto* staged = reinterpret_cast<float*>(scratch + staging_);
    std::int64_t first = begin * width_, filled = 0;
    for_each_row(frame, begin, end, [&](std::int64_t, const std::byte* row) {
      for (std::int64_t column = 0; column < width_;) {
        const std::int64_t piece = std::min(width_ - column, kStaged - filled);
        transfers_->gather(row_, row, column, piece, reinterpret_cast<std::byte*>(staged + filled));
        column += piece;
        filled += piece;
        if (filled == kStaged) evaluator.run(std::exchange(first, first + kStaged), std::exchange(filled, 0), staged);
      }
    });
    evaluator.run(first, filled, staged);
  }

  Place table_, indices_;
  Expression epilogue_;
  const simd::Transfers* transfers_ = &simd::transfers();
  std::int64_t count_, last_row_, width_, row_bytes_;
  simd::Walk row_;
  std::int64_t staging_;
};

void lower_gather(Lowering& lowering, const Group& group) {
  StepBuilder step(lowering, group);
  step.finish(Gatherer(step, group, group.anchor->operands[0]));
}

void lower_scatter_add(Lowering& lowering, const Group& group) {
  const graph::Value& node = group.anchor;
  const std::int64_t count = node->operands[2]->shape()[0], rows = node->shape()[0];
  const std::int64_t width = node->shape().slice(1).elements();
  StepBuilder step(lowering, *node);
  const Place updates = step.read(node->operands[2]), indices = step.read(node->operands[1]), to = step.write(node);
  step.finish([=, sum = simd::fold(graph::Reduction::Sum, DType::Float32)](const Frame& frame) {
    // Each task owns some rows of the result, and adds to them in the order of the updates.
    frame.for_each_range(rows, width, 1, [&](std::int64_t begin, std::int64_t end, std::byte*) {
      std::fill_n(frame.at<float>(to) + begin * width, (end - begin) * width, 0.0F);
      for (std::int64_t i = 0; i < count; ++i) {
        const std::int64_t row = std::clamp<std::int64_t>(frame.at<std::int32_t>(indices)[i], 0, rows - 1);
        if (row < begin || row >= end) continue;
        sum.columns(frame.at<float>(updates) + i * width, 1, width, frame.at<float>(to) + row * width);
      }
    });
  });
}

}  // namespace

extern const Kernel kGatherKernel{.lower = lower_gather,
                                  .takes_epilogue = [](const graph::Node& node) { return node.type.bytes() > 0; }};
extern const Kernel kScatterKernel{.lower = lower_scatter_add};

}  // namespace kerata::backends::cpu
