// Convolutions whose kernels are thin do too little with an element to repay packing it. So they go through the images
// once, with the vectors along the wide channels, and do in that pass all that they can.

#include "backends/cpu/products/epilogue.h"
#include "backends/cpu/products/sweep.h"
#include "backends/cpu/products/thin_convolution.h"
#include "backends/cpu/steps/steps.h"
#include "core/format.h"

namespace kerata::backends::cpu {
namespace {

Group epilogue_of_thin(const Group& group, const graph::Value& other_anchor) {
  Group epilogue = group;
  std::erase(epilogue.outputs, other_anchor);
  epilogue.members = members_behind(group.members, epilogue.outputs);
  return epilogue;
}

// A sweep wants each tap of the weights as (few channels, many), which a kernel with few filters is not.
class TapLayout {
 public:
  explicit TapLayout(const Shape& kernel) : size(kernel.elements()), channels_(kernel[2]), filters_(kernel[3]) {}

  bool differs() const { return filters_ > 1 && filters_ < channels_; }
  void to_sweep(const float* kernel, float* weights) const { transpose(kernel, channels_, filters_, weights); }
  void to_kernel(const float* weights, float* kernel) const {
    differs() ? transpose(weights, filters_, channels_, kernel) : void(std::copy_n(weights, size, kernel));
  }

  std::int64_t size;

 private:
  void transpose(const float* from, std::int64_t rows, std::int64_t columns, float* to) const {
    for (std::int64_t tap = 0; tap < size; tap += rows * columns) {
      for (std::int64_t row = 0; row < rows; ++row) {
        for (std::int64_t column = 0; column < columns; ++column) to[tap + column * rows + row] = *from++;
      }
    }
  }

  std::int64_t channels_, filters_;
};

// Computes the sweep's target, or the kernel's gradient, or both.
class ThinStep {
 public:
  ThinStep(StepBuilder& step, const Group& group, const ThinConvolution& convolution, bool transposed);

  void run(const Frame& frame) const;

 private:
  struct Images {
    Place kernel, weights;
    Expression epilogue;
    std::optional<Place> home;
    std::int64_t staging = 0;
  };
  // Each range of pieces has sums of its own.
  struct Gradient {
    Feed target;
    Epilogue epilogue;
    Place by_range;
    std::int64_t sums = 0;
  };

  std::int64_t ranges(std::int64_t threads) const;
  void run_range(const Frame& frame, Evaluator* evaluator, std::int64_t begin, std::int64_t end,
                 std::byte* scratch) const;

  Sweep sweep_;
  TapLayout layout_;
  Feed source_;
  std::int64_t taps_, unit_;  // That is the pieces of a range.
  std::optional<Images> images_;
  std::optional<Gradient> gradient_;
};

ThinStep::ThinStep(StepBuilder& step, const Group& group, const ThinConvolution& convolution, bool transposed)
    : sweep_(convolution, transposed),
      layout_(convolution.kernel),
      source_(Feed::by_rows(step, group,
                            group.anchor->operands[group.anchor->op == graph::Op::ConvKernelGrad && transposed ? 1 : 0],
                            convolution.rows_reached())),
      taps_(step.reserve_scratch(sweep_.scratch_bytes())),
      unit_(divide_up(sweep_.pieces(), ranges(step.lowering().threads()))) {
  const graph::Values nodes = group.nodes();
  const auto found = std::ranges::find(nodes, graph::Op::ConvKernelGrad, &graph::Node::op);
  const graph::Value gradient = found == nodes.end() ? nullptr : *found;
  if (gradient) {
    const Group epilogue =
        gradient == group.anchor ? epilogue_of_thin(group, nullptr) : Group{.anchor = gradient, .outputs = {gradient}};
    gradient_ = {Feed::in_order(step, group, gradient->operands[transposed ? 0 : 1], sweep_.largest_piece()),
                 Epilogue(step, epilogue), step.write_bytes(divide_up(sweep_.pieces(), unit_) * layout_.size * 4),
                 step.reserve_scratch(layout_.size * 4)};
    step.count_flops(2 * sweep_.terms());
  }
  if (gradient == group.anchor) return;

  const Place kernel = step.read(group.anchor->operands[1]);
  // Short pieces wait for each other in the staging, since the epilogue is slow to start.
  images_ = {kernel,
             layout_.differs() ? step.write_bytes(layout_.size * 4) : kernel,
             Expression(step, epilogue_of_thin(group, gradient), divide_up(sweep_.pieces(), unit_)),
             {},
             step.reserve_scratch((Expression::kBlock + sweep_.largest_piece() + simd::kGranule) * 4)};
  images_->home = images_->epilogue.passes_through_to();
  if (images_->home && gradient && gradient_->target.place())
    step.allow_overwrite(*images_->home, *gradient_->target.place());
  step.count_flops(2 * sweep_.terms());
}

// Each has sums of its own, and lays out the vectors of its expressions anew. So it should have many pixels.
std::int64_t ThinStep::ranges(std::int64_t threads) const {
  constexpr double kLeastTerms = 1 << 16, kLeastDepth = 16, kGoodDepth = 512;
  constexpr std::int64_t kRangesPerThread = 8;
  const auto ranges_of_depth = [&](double depth) {
    return static_cast<std::int64_t>(sweep_.terms() / std::max(kLeastTerms, depth * static_cast<double>(layout_.size)));
  };
  const std::int64_t each = std::clamp<std::int64_t>(ranges_of_depth(kGoodDepth) / threads, 1, kRangesPerThread);
  return std::clamp<std::int64_t>(ranges_of_depth(kLeastDepth), 1, each * threads);
}

void ThinStep::run(const Frame& frame) const {
  // At this cost, each unit is a range.
  constexpr std::int64_t kCost = 1 << 20;
  const std::int64_t pieces = sweep_.pieces();
  if (images_) {
    if (layout_.differs()) layout_.to_sweep(frame.at<float>(images_->kernel), frame.at<float>(images_->weights));
    images_->epilogue.for_each_range(frame, pieces, kCost, unit_,
                                     [&](Evaluator& evaluator, std::int64_t begin, std::int64_t end,
                                         std::byte* scratch) { run_range(frame, &evaluator, begin, end, scratch); });
  } else {
    frame.for_each_range(pieces, kCost, unit_, [&](std::int64_t begin, std::int64_t end, std::byte* scratch) {
      run_range(frame, nullptr, begin, end, scratch);
    });
  }
  if (gradient_) gradient_->epilogue.run_on_sum(frame, frame.at<float>(gradient_->by_range), divide_up(pieces, unit_));
}

void ThinStep::run_range(const Frame& frame, Evaluator* evaluator, std::int64_t begin, std::int64_t end,
                         std::byte* scratch) const {
  Sweep::Cursor cursor(source_, frame, scratch, taps_);
  std::optional<Feed::Reader> target;
  if (gradient_) target.emplace(gradient_->target, frame, scratch);
  float* home = images_ && images_->home ? frame.at<float>(*images_->home) : nullptr;
  sweep_.start(cursor, begin, images_ && gradient_ ? 2 : 1, target && target->stored() ? target->stored() : home);

  const Sweep::Piece& piece = cursor.piece;
  auto* sums = reinterpret_cast<float*>(scratch + (gradient_ ? gradient_->sums : 0));
  for (std::int64_t number = begin, done = piece.begin; number < end; ++number, sweep_.advance(cursor)) {
    if (gradient_) {
      if (number % unit_ == 0) std::fill_n(sums, layout_.size, 0.0F);
      sweep_.correlate(cursor, target->elements(piece.begin, piece.end), sums);
      if ((number + 1) % unit_ == 0 || number + 1 == end)
        layout_.to_kernel(sums, frame.at<float>(gradient_->by_range) + number / unit_ * layout_.size);
    }
    if (!images_) continue;
    float* waiting = home ? home + done : reinterpret_cast<float*>(scratch + images_->staging);
    sweep_.convolve(cursor, frame.at<float>(images_->weights), waiting + (piece.begin - done));
    if (piece.end - done < Expression::kBlock && number + 1 < end) continue;
    if (!images_->epilogue.only_stores_to()) evaluator->run(done, piece.end - done, waiting);
    done = piece.end;
  }
}

void lower_thin_convolution(Lowering& lowering, const Group& group) {
  const graph::Node& node = *group.anchor;
  const ThinConvolution convolution(node);
  const bool joined = std::ranges::count(group.members, graph::Op::ConvKernelGrad, &graph::Node::op) > 0;
  const std::size_t ops = group.members.size() - (joined ? 1 : 0);
  StepBuilder step(lowering, fmt::format("{} {} {} {}{}", convolution.is_depthwise() ? "depthwise" : "thin",
                                         joined ? "conv_grads" : to_string(node.op), node.operands[0]->shape(),
                                         node.operands[1]->shape(), ops == 0 ? "" : fmt::format(" with {} ops", ops)));
  // The kernel's gradient wants the side with few channels as its source.
  const bool transposed =
      node.op == graph::Op::ConvKernelGrad ? convolution.has_few_filters() : node.op == graph::Op::ConvInputGrad;
  step.finish([thin = ThinStep(step, group, convolution, transposed)](const Frame& frame) { thin.run(frame); });
}

}  // namespace

extern const Kernel kThinConvolutionKernel{.lower = lower_thin_convolution,
                                           .supports = ThinConvolution::describes,
                                           .takes_epilogue = [](const graph::Node&) { return true; }};

}  // namespace kerata::backends::cpu
