// Convolutions whose kernels are thin: depthwise ones, and those with few channels on one side. They do too little
// with an element to repay packing it, so they go through the images once, with the vectors along the wide channels.

#include "backends/cpu/products/epilogue.h"
#include "backends/cpu/products/sweep.h"
#include "backends/cpu/steps/steps.h"
#include "core/format.h"

namespace kerata::backends::cpu {
namespace {

struct ThinConvolution {
  explicit ThinConvolution(const graph::Node& node)
      : spec(node.get<graph::ConvSpec>()),
        input(node.op == graph::Op::ConvInputGrad ? node.shape() : node.operands[0]->shape()),
        kernel(node.op == graph::Op::ConvKernelGrad ? node.shape() : node.operands[1]->shape()),
        output(node.op == graph::Op::Conv ? node.shape()
                                          : node.operands[node.op == graph::Op::ConvKernelGrad]->shape()) {}

  bool is_depthwise() const { return spec.groups > 1; }
  std::int64_t wide() const { return std::max(kernel[2], kernel[3]); }
  std::int64_t thin() const { return std::min(kernel[2], kernel[3]); }
  bool has_few_filters() const { return kernel[3] < kernel[2]; }
  // A sweep wants each tap as (thin, wide).
  bool has_transposed_taps() const { return has_few_filters() && thin() > 1; }
  Sweep sweep(bool transposed) const {
    return {transposed ? output : input, transposed ? input : output, kernel, spec, transposed};
  }

  graph::ConvSpec spec;
  Shape input, kernel, output;
};

void transpose_taps(const float* from, std::int64_t size, std::int64_t rows, std::int64_t columns, float* to) {
  for (std::int64_t tap = 0; tap < size; tap += rows * columns) {
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t column = 0; column < columns; ++column) to[tap + column * rows + row] = *from++;
    }
  }
}

void add_thin_images(StepBuilder& step, const Group& group, const ThinConvolution& convolution) {
  const graph::Node& node = *group.anchor;
  const bool transposed = node.op == graph::Op::ConvInputGrad;
  const Sweep sweep = convolution.sweep(transposed);
  const Place source = step.read(node.operands[0]), kernel = step.read(node.operands[1]);
  const Place weights = convolution.has_transposed_taps() ? step.write_bytes(node.operands[1]->type.bytes()) : kernel;
  const Expression epilogue(step, group);
  const std::optional<Place> home = epilogue.only_stores_to();
  // Short pieces wait for each other, since the epilogue is slow to start.
  const std::int64_t staging = step.reserve_scratch((Expression::kBlock + sweep.largest_piece() + simd::kGranule) * 4);
  const std::int64_t taps = step.reserve_scratch(sweep.scratch_bytes());
  const auto cost = static_cast<std::int64_t>(sweep.terms() / 8) / sweep.pieces() + sweep.largest_piece();
  step.count_flops(2 * sweep.terms());

  step.finish([=](const Frame& frame) {
    if (convolution.has_transposed_taps()) {
      transpose_taps(frame.at<float>(kernel), convolution.kernel.elements(), convolution.wide(), convolution.thin(),
                     frame.at<float>(weights));
    }
    const auto run_range = [&](Evaluator& evaluator, std::int64_t begin, std::int64_t end, std::byte* scratch) {
      auto* staged = reinterpret_cast<float*>(scratch + staging);
      float* result = home ? frame.at<float>(*home) : nullptr;
      Sweep::Cursor cursor = sweep.start(begin, frame.at<float>(source), result, scratch + taps);
      const Sweep::Piece& piece = cursor.piece;
      for (std::int64_t done = piece.begin; begin++ < end; sweep.advance(cursor)) {
        sweep.convolve(cursor, frame.at<float>(weights), home ? result + piece.begin : staged + (piece.begin - done));
        if (home || (piece.end - done < Expression::kBlock && begin < end)) continue;
        evaluator.run(done, piece.end - done, staged);
        done = piece.end;
      }
    };
    epilogue.for_each_range(frame, sweep.pieces(), cost, 1, run_range);
  });
}

// Each has sums of its own, which should be few beside its terms.
std::int64_t parts_of_thin_gradient(const Sweep& sweep, std::int64_t size, std::int64_t threads) {
  constexpr double kLeastTerms = 1 << 16, kLeastDepth = 16, kGoodDepth = 256;
  constexpr std::int64_t kPartsPerThread = 8;
  const auto parts_of_depth = [&](double depth) {
    return static_cast<std::int64_t>(sweep.terms() / std::max(kLeastTerms, depth * static_cast<double>(size)));
  };
  const std::int64_t each = std::clamp<std::int64_t>(parts_of_depth(kGoodDepth) / threads, 1, kPartsPerThread);
  return std::clamp<std::int64_t>(std::min(each * threads, parts_of_depth(kLeastDepth)), 1, sweep.pieces());
}

void add_thin_kernel_gradient(StepBuilder& step, const Group& group, const ThinConvolution& convolution) {
  const graph::Node& node = *group.anchor;
  const bool transposed = convolution.has_few_filters();
  const Sweep sweep = convolution.sweep(transposed);
  const Place source = step.read(node.operands[transposed]), target = step.read(node.operands[!transposed]);
  const std::int64_t size = node.shape().elements();
  const std::int64_t parts = parts_of_thin_gradient(sweep, size, step.lowering().threads());
  const Place partials = step.write_bytes(parts * size * 4);
  const std::int64_t own_sums = step.reserve_scratch(size * 4);
  const std::int64_t taps = step.reserve_scratch(sweep.scratch_bytes());
  step.count_flops(2 * sweep.terms());

  step.finish([=, epilogue = Epilogue(step, group)](const Frame& frame) {
    frame.for_each_task(parts, [&](std::int64_t part, std::byte* scratch) {
      auto* sums = reinterpret_cast<float*>(scratch + own_sums);
      std::fill_n(sums, size, 0.0F);
      const std::int64_t begin = sweep.pieces() * part / parts, end = sweep.pieces() * (part + 1) / parts;
      Sweep::Cursor cursor = sweep.start(begin, frame.at<float>(source), frame.at<float>(target), scratch + taps);
      for (std::int64_t piece = begin; piece < end; ++piece, sweep.advance(cursor))
        sweep.correlate(cursor, frame.at<float>(target) + cursor.piece.begin, sums);
      float* partial = frame.at<float>(partials) + part * size;
      if (convolution.has_transposed_taps()) {
        transpose_taps(sums, size, convolution.thin(), convolution.wide(), partial);
      } else {
        std::copy_n(sums, size, partial);
      }
    });
    epilogue.run_on_sum(frame, frame.at<float>(partials), parts);
  });
}

void lower_thin_convolution(Lowering& lowering, const Group& group) {
  const graph::Node& node = *group.anchor;
  const ThinConvolution convolution(node);
  StepBuilder step(lowering,
                   fmt::format("{} {} {} {}{}", convolution.is_depthwise() ? "depthwise" : "thin", to_string(node.op),
                               node.operands[0]->shape(), node.operands[1]->shape(),
                               group.members.empty() ? "" : fmt::format(" with {} ops", group.members.size())));
  (node.op == graph::Op::ConvKernelGrad ? add_thin_kernel_gradient : add_thin_images)(step, group, convolution);
}

bool is_thin_convolution(const graph::Node& node) {
  constexpr std::int64_t kFewChannels = 4;
  if (node.op == graph::Op::Dot || node.shape().rank() != 4) return false;
  const ThinConvolution convolution(node);
  const auto& [spec, input, kernel, output] = convolution;
  if (input.elements() == 0 || kernel.elements() == 0 || output.elements() == 0) return false;
  return spec.groups == 1 ? convolution.thin() <= kFewChannels : kernel[2] == 1 && kernel[3] == spec.groups;
}

}  // namespace

extern const Kernel kThinConvolutionKernel{.lower = lower_thin_convolution,
                                           .supports = is_thin_convolution,
                                           .takes_epilogue = [](const graph::Node&) { return true; }};

}  // namespace kerata::backends::cpu
