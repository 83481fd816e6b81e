#include "backends/cpu/products/offsets.h"
#include "backends/cpu/products/winograd.h"
#include "backends/cpu/simd/direct.h"

namespace kerata::backends::cpu {
namespace {

// An input gradient is a convolution too, of the result's gradient with the kernel's taps reversed and each transposed.
class WinogradImages {
 public:
  WinogradImages(StepBuilder& step, const graph::Node& node, const TileGrid& grid)
      : grid_(grid),
        input_shape_(node.operands[0]->shape()),
        result_shape_(node.shape()),
        channels_(input_shape_[3]),
        filters_(result_shape_[3]),
        input_stride_(round_up(channels_, direct_.lanes)),
        sum_stride_(round_up(filters_, direct_.lanes)),
        input_(step.read(node.operands[0])),
        kernel_(step.read(node.operands[1])),
        reversed_(node.op == graph::Op::ConvInputGrad) {
    // A block's matrices should fit the second-level cache, but each block reads the whole kernel.
    constexpr std::int64_t kBlockFloats = 48 * 1024;
    const std::int64_t fitting = kBlockFloats / (grid.places() * (input_stride_ + sum_stride_));
    block_ = std::min(round_up(fitting + 1, simd::kDirectRows), divide_up(grid.tiles(), step.lowering().threads()));
    input_matrix_ = TileGrid::matrix_stride(block_ * input_stride_);
    sum_matrix_ = TileGrid::matrix_stride(block_ * sum_stride_);
    weight_matrix_ = TileGrid::matrix_stride(channels_ * sum_stride_);
    row_offsets_ = multiples(input_stride_, block_);
    depth_offsets_ = multiples(1, channels_);

    const std::int64_t size = grid.transforms.size;
    weights_ = step.write_bytes(grid.places() * weight_matrix_ * 4);
    inputs_ = step.reserve_scratch(grid.places() * input_matrix_ * 4);
    sums_ = step.reserve_scratch(grid.places() * sum_matrix_ * 4);
    results_ = step.reserve_scratch((block_ * size * size * filters_ + simd::kGranule) * 4);
    turned_ = step.reserve_scratch(kTaps * kKernelRows * direct_.pass_width * 4);
  }

  double cost() const { return grid_.cost(channels_, filters_); }

  void operator()(const Frame& frame, const Epilogue& epilogue) const {
    const std::int64_t strips = divide_up(channels_, kKernelRows), panels = divide_up(filters_, direct_.pass_width);
    frame.for_each_range(strips * panels, kKernelRows * direct_.pass_width * grid_.places(), 1,
                         [&](std::int64_t begin, std::int64_t end, std::byte* scratch) {
                           for (std::int64_t i = begin; i < end; ++i) {
                             transform_kernel(frame, i % strips * kKernelRows, i / strips * direct_.pass_width,
                                              scratch);
                           }
                         });
    const auto run = [&](Evaluator& evaluator, std::int64_t begin, std::int64_t end, std::byte* scratch) {
      evaluator.set_lookahead(0);
      for (std::int64_t tile = begin; tile < end; tile += block_) {
        run_block(frame, tile, std::min(tile + block_, end), evaluator, scratch);
      }
    };
    epilogue.expression().for_each_range(frame, grid_.tiles(), grid_.places() * channels_ * sum_stride_ / 16, block_,
                                         run);
  }

 private:
  static constexpr std::int64_t kTaps = 9, kKernelRows = 16;

  // Each place's matrix of weights is kept in panels, so that one pass of the product reads memory in order.
  std::int64_t panel_width(std::int64_t filter) const { return std::min(direct_.pass_width, sum_stride_ - filter); }

  void transform_kernel(const Frame& frame, std::int64_t channel, std::int64_t filter, std::byte* scratch) const {
    const std::int64_t rows = std::min(kKernelRows, channels_ - channel), stride = panel_width(filter);
    const std::int64_t width = std::min(stride, filters_ - filter), tap_size = channels_ * filters_;
    const float* kernel = frame.at<float>(kernel_);
    simd::SourceSquares taps{kernel + channel * filters_ + filter, 3 * tap_size, tap_size, filters_};
    if (reversed_) {
      auto* turned = reinterpret_cast<float*>(scratch + turned_);
      std::array<const float*, simd::kWidestDirectPass> stored{};
      for (std::int64_t tap = 0; tap < kTaps; ++tap) {
        for (std::int64_t i = 0; i < width; ++i)
          stored[i] = kernel + tap * tap_size + (filter + i) * channels_ + channel;
        packing_.transpose(stored.data(), width, rows, turned + (kTaps - 1 - tap) * rows * stride, stride);
      }
      taps = {turned, 3 * rows * stride, rows * stride, stride};
    }
    float* weights = frame.at<float>(weights_) + filter * channels_ + channel * stride;
    grid_.transforms.of_kernel(taps, grid_.to_matrices(weights, weight_matrix_, stride), rows, width);
  }

  void run_block(const Frame& frame, std::int64_t begin, std::int64_t end, Evaluator& evaluator,
                 std::byte* scratch) const {
    auto* inputs = reinterpret_cast<float*>(scratch + inputs_);
    auto* sums = reinterpret_cast<float*>(scratch + sums_);
    grid_.for_each_run(begin, end, [&](const TileGrid::Run& run) {
      grid_.transforms.of_input(
          grid_.windows(frame.at<float>(input_), input_shape_, run),
          grid_.to_matrices(inputs + run.tiles_before * input_stride_, input_matrix_, input_stride_), run.tiles,
          channels_);
    });

    TileGrid::Stream coming_inputs = grid_.stream(input_shape_, begin + block_, end + block_);
    TileGrid::Stream coming_results = grid_.stream(result_shape_, begin, end);
    for (std::int64_t place = 0; place < grid_.places(); ++place) {
      coming_inputs.prefetch_share(frame.at<float>(input_));
      const auto [first, last] = coming_results.take_share();
      evaluator.prefetch(first, last);
      for (std::int64_t filter = 0; filter < filters_; filter += direct_.pass_width) {
        direct_.multiply({.height = end - begin,
                          .depth = channels_,
                          .width = std::min(direct_.pass_width, filters_ - filter),
                          .lhs = inputs + place * input_matrix_,
                          .row_offsets = row_offsets_.data(),
                          .depth_offsets = depth_offsets_.data(),
                          .rhs = frame.at<float>(weights_) + place * weight_matrix_ + filter * channels_,
                          .rhs_stride = panel_width(filter),
                          .out = sums + place * sum_matrix_ + filter,
                          .out_stride = sum_stride_});
      }
    }

    grid_.for_each_run(begin, end, [&](const TileGrid::Run& run) {
      finish(run, sums + run.tiles_before * sum_stride_, evaluator, reinterpret_cast<float*>(scratch + results_));
    });
  }

  void finish(const TileGrid::Run& run, const float* sums, Evaluator& evaluator, float* results) const {
    const std::int64_t size = grid_.transforms.size, height = result_shape_[1], width = result_shape_[2];
    const std::int64_t row_stride = run.tiles * size * filters_;
    grid_.transforms.to_result(grid_.from_matrices(sums, sum_matrix_, sum_stride_),
                               {results, row_stride, filters_, size * filters_}, run.tiles, filters_);
    const std::int64_t count = std::min(run.tiles * size, width - run.x) * filters_;
    for (std::int64_t y = run.y; y < std::min(run.y + size, height); ++y, results += row_stride) {
      evaluator.run(((run.image * height + y) * width + run.x) * filters_, count, results);
    }
  }

  TileGrid grid_;
  simd::Direct direct_ = simd::direct();
  simd::Packing packing_ = simd::packing();
  Shape input_shape_, result_shape_;
  std::int64_t channels_, filters_, input_stride_, sum_stride_;
  Place input_, kernel_, weights_;
  bool reversed_;
  std::int64_t block_ = 0;  // Tiles.
  std::int64_t input_matrix_ = 0, sum_matrix_ = 0, weight_matrix_ = 0;
  std::vector<std::int32_t> row_offsets_, depth_offsets_;
  std::int64_t inputs_ = 0, sums_ = 0, results_ = 0, turned_ = 0;  // In the scratch.
};

}  // namespace

Winograd plan_winograd_images(StepBuilder& step, const graph::Node& node, const TileGrid& grid) {
  WinogradImages images(step, node, grid);
  return {images.cost(), std::move(images)};
}

}  // namespace kerata::backends::cpu
