#include "backends/cpu/simd/pooling.h"

#include "backends/cpu/steps/expression.h"
#include "backends/cpu/steps/steps.h"

namespace kerata::backends::cpu {
namespace {

simd::Pooling pooling_of(const graph::Node& node) {
  const auto& spec = node.get<graph::PoolSpec>();
  const Shape& input = node.operands[0]->shape();
  const Shape& output = node.op == graph::Op::ReduceWindow ? node.shape() : node.operands[1]->shape();
  simd::Pooling pooling{{input[1], input[2]},      {output[1], output[2]},     height_width(spec.window),
                        height_width(spec.stride), height_width(spec.pad_low), input[3]};
  // A sequence is one row, and also one column. As a column it can be cut into bands.
  if (input[1] == 1 && output[1] == 1) {
    for (HeightWidth* both : {&pooling.input, &pooling.output, &pooling.window, &pooling.stride, &pooling.pad}) {
      std::ranges::reverse(*both);
    }
  }
  return pooling;
}

// An epilogue that does read the image decides for itself what may overwrite it.
bool is_stored_without_reading_image(const Group& group) {
  const auto reads_image = [image = under_views(group.anchor->operands[0])](const graph::Value& member) {
    return std::ranges::count(member->operands, image, under_views) > 0;
  };
  return std::ranges::count(group.outputs, group.anchor) > 0 && std::ranges::none_of(group.members, reads_image);
}

// Works on bands of a few rows of windows, whose results reach the epilogue in the first-level cache.
class PoolingStep {
 public:
  PoolingStep(StepBuilder& step, const Group& group)
      : pooling_(pooling_of(*group.anchor)),
        forward_(group.anchor->op == graph::Op::ReduceWindow),
        by_max_(group.anchor->get<graph::PoolSpec>().reduction == graph::Reduction::Max),
        images_(group.anchor->shape()[0]),
        rows_(pooling_.output[0]),
        line_(pooling_.input[1] * pooling_.channels),
        pooled_line_(pooling_.output[1] * pooling_.channels),
        band_(divide_up(kBandFloats, std::max<std::int64_t>(forward_ ? pooled_line_ : pooling_.stride[0] * line_, 1))),
        // A row of the gradient is given to the epilogue when no window needs that row of the image any more.
        x_(forward_ ? step.read(group.anchor->operands[0]) : step.read_in_order(group.anchor->operands[0])),
        gradient_(forward_ ? Place{} : step.read(group.anchor->operands[1])),
        epilogue_(step, group),
        home_(epilogue_.passes_through_to()) {
    const std::int64_t touched_rows = std::min(band_ * pooling_.stride[0] + pooling_.window[0], pooling_.input[0]);
    staging_ = step.reserve_scratch(((forward_ ? band_ * pooled_line_ : touched_rows * line_) + simd::kGranule) * 4);
    if (!forward_ && step.lowering().is_defined(group.anchor) && is_stored_without_reading_image(group))
      step.allow_overwrite({step.lowering().view(group.anchor).slot}, x_);
  }

  void operator()(const Frame& frame) const {
    const bool bands_overlap = !forward_ && pooling_.window[0] > pooling_.stride[0];
    const auto run = [&](Evaluator& evaluator, std::int64_t begin, std::int64_t end, std::byte* scratch) {
      auto* staging = reinterpret_cast<float*>(scratch + staging_);
      while (begin < end) {
        const std::int64_t image = begin / rows_, row = begin % rows_;
        const simd::WindowRows band{frame.at<float>(x_) + image * pooling_.input[0] * line_, row,
                                    row + std::min({band_, rows_ - row, end - begin})};
        forward_ ? pool(frame, begin, band, evaluator, staging) : send_gradient(frame, image, band, evaluator, staging);
        begin += band.end - band.begin;
      }
    };
    epilogue_.for_each_range(frame, images_ * rows_, pooling_.input[0] * line_ / rows_, bands_overlap ? rows_ : 1, run);
  }

 private:
  static constexpr std::int64_t kBandFloats = 1024;

  void pool(const Frame& frame, std::int64_t row_of_batch, const simd::WindowRows& band, Evaluator& evaluator,
            float* staging) const {
    const std::int64_t first = row_of_batch * pooled_line_;
    float* results = home_ ? frame.at<float>(*home_) + first : staging;
    (by_max_ ? kernels_.max : kernels_.sum)(pooling_, band, results);
    evaluator.run(first, (band.end - band.begin) * pooled_line_, results);
  }

  // The rows that this band shares with the next stay in `staging`, at its start.
  void send_gradient(const Frame& frame, std::int64_t image, const simd::WindowRows& band, Evaluator& evaluator,
                     float* staging) const {
    const std::int64_t top = first_row(band.begin), finished = (first_row(band.end) - top) * line_;
    const std::int64_t carried = (end_row(band.begin) - top) * line_, touched = (end_row(band.end) - top) * line_;
    std::fill(staging + carried, staging + touched, 0.0F);
    const float* gradient = frame.at<float>(gradient_) + (image * rows_ + band.begin) * pooled_line_;
    kernels_.add_max_gradient(pooling_, band, gradient, staging, top);
    evaluator.run((image * pooling_.input[0] + top) * line_, finished, staging);
    if (finished > 0) std::copy(staging + finished, staging + touched, staging);
  }

  // The image's rows before this one are finished once so many rows of windows are.
  std::int64_t first_row(std::int64_t windows) const {
    const std::int64_t top = windows * pooling_.stride[0] - pooling_.pad[0];
    return windows == rows_ ? pooling_.input[0] : std::clamp<std::int64_t>(top, 0, pooling_.input[0]);
  }
  // Those before this one are then begun.
  std::int64_t end_row(std::int64_t windows) const {
    const std::int64_t bottom = (windows - 1) * pooling_.stride[0] - pooling_.pad[0] + pooling_.window[0];
    return windows == 0 ? 0 : std::clamp(bottom, first_row(windows), pooling_.input[0]);
  }

  simd::Pooling pooling_;
  simd::PoolingKernels kernels_ = simd::pooling_kernels();
  bool forward_, by_max_;
  std::int64_t images_, rows_;  // Of windows, in an image.
  std::int64_t line_, pooled_line_, band_;
  Place x_, gradient_;
  Expression epilogue_;
  std::optional<Place> home_;
  std::int64_t staging_ = 0;  // In the scratch.
};

void lower_pooling(Lowering& lowering, const Group& group) {
  StepBuilder step(lowering, group);
  step.finish(PoolingStep(step, group));
}

}  // namespace

extern const Kernel kPoolingKernel{.lower = lower_pooling,
                                   .takes_epilogue = [](const graph::Node& node) { return node.type.bytes() > 0; }};

}  // namespace kerata::backends::cpu
