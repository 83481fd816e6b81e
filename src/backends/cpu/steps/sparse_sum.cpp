#include "backends/cpu/steps/sparse_sum.h"

#include <bit>
#include <cmath>
#include <utility>

#include "backends/cpu/steps/steps.h"
#include "graph/ops.h"

namespace kerata::backends::cpu {
namespace {

constexpr std::int64_t kFloatsOfPiece = 2048;
constexpr std::int32_t kNoUpdate = -1;

struct UpdateLink {
  std::int32_t row;   // Within the piece.
  std::int32_t next;  // The piece's next update.
};

void lower_sparse_sum(Lowering& lowering, const Group& group) {
  StepBuilder step(lowering, group);
  const SparseSum sum(step, *group.anchor);
  step.finish([sum, ops = Expression(step, group)](const Frame& frame) {
    sum.run(frame, {&ops, frame, sum.indices().batches * sum.indices().rows});
  });
}

}  // namespace

// A shorter row would cost less to add than to list, and a longer one would not stay in a cache.
bool SparseSum::supports(const graph::Node& scatter) {
  constexpr std::int64_t kLeastWidth = 8, kMostWidth = 65536;
  const Shape& indices = scatter.operands[1]->shape();
  const std::int64_t width = scatter.shape().slice(indices.rank()).elements();
  const std::optional<double> start = graph::splat_value(scatter.operands[0]);
  return scatter.get<graph::Combine>() == graph::Combine::Add && scatter.dtype() == DType::Float32 && start == 0.0 &&
         !std::signbit(*start) && scatter.type.bytes() > 0 && width >= kLeastWidth && width <= kMostWidth &&
         indices.elements() > 0 && indices.elements() <= INT32_MAX;
}

SparseSum::SparseSum(StepBuilder& step, const graph::Node& scatter)
    : indices_(step, scatter),
      updates_(step.read(scatter.operands[2])),
      piece_shift_(std::bit_width<std::uint64_t>(kFloatsOfPiece / indices_.width / 2)),
      piece_rows_(std::int64_t{1} << piece_shift_),
      firsts_(step.write_bytes(divide_up(indices_.batches * indices_.rows, piece_rows_) * 4)),
      links_(step.write_bytes(indices_.batches * indices_.count * std::int64_t{sizeof(UpdateLink)})),
      sums_(step.reserve_scratch((piece_rows_ * indices_.width + simd::kGranule) * 4)) {}

void SparseSum::run(const Frame& frame, const Receiver& receiver) const {
  link_updates(frame, receiver);
  const std::int64_t length = piece_rows_ * indices_.width, size = receiver.rows * indices_.width;
  const auto run_pieces = [&](Evaluator& evaluator, std::int64_t begin, std::int64_t end, std::byte* scratch) {
    auto* sums = reinterpret_cast<float*>(scratch + sums_);
    for (std::int64_t piece = begin; piece < end; ++piece) {
      add_up_piece(frame, piece, sums);
      if (piece + 1 < end) prefetch_piece(frame, piece + 1);
      evaluator.run(piece * length, std::min(length, size - piece * length), sums);
    }
  };
  const std::int64_t cost = length * divide_up(receiver.ops->cost() + 1, 4);
  receiver.ops->for_each_range(receiver.frame, divide_up(size, length), cost, 1, run_pieces);
}

// Each piece's updates form a list, in the order of the indices. So no sum depends on the number of threads.
void SparseSum::link_updates(const Frame& frame, const Receiver& receiver) const {
  auto* firsts = frame.at<std::int32_t>(firsts_);
  auto* links = frame.at<UpdateLink>(links_);
  std::fill_n(firsts, divide_up(receiver.rows, piece_rows_), kNoUpdate);
  for (std::int64_t i = indices_.batches * indices_.count; i-- > 0;) {
    std::int64_t row = indices_.row(frame, i);
    if (receiver.places != nullptr) row = receiver.places[row];
    links[i] = {static_cast<std::int32_t>(row & (piece_rows_ - 1)),
                std::exchange(firsts[row >> piece_shift_], static_cast<std::int32_t>(i))};
  }
}

void SparseSum::add_up_piece(const Frame& frame, std::int64_t piece, float* sums) const {
  const auto* links = frame.at<UpdateLink>(links_);
  const std::int64_t width = indices_.width;
  std::fill_n(sums, piece_rows_ * width, 0.0F);
  for (std::int32_t i = frame.at<std::int32_t>(firsts_)[piece]; i != kNoUpdate; i = links[i].next)
    add_(frame.at<float>(updates_) + i * width, 1, width, sums + links[i].row * width);
}

// Its updates lie anywhere, and can arrive while the ops run on the piece before.
void SparseSum::prefetch_piece(const Frame& frame, std::int64_t piece) const {
  const auto* links = frame.at<UpdateLink>(links_);
  const std::int64_t width = indices_.width;
  std::int64_t room = 2 * kFloatsOfPiece;
  for (std::int32_t i = frame.at<std::int32_t>(firsts_)[piece]; i != kNoUpdate && room >= width; i = links[i].next) {
    prefetch_floats(frame.at<float>(updates_) + i * width, 0, width);
    room -= width;
  }
}

extern const Kernel kSparseSumKernel{.lower = lower_sparse_sum,
                                     .supports = SparseSum::supports,
                                     .takes_epilogue = [](const graph::Node&) { return true; }};

}  // namespace kerata::backends::cpu
