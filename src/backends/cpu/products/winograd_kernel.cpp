#include "backends/cpu/products/offsets.h"
#include "backends/cpu/products/winograd.h"
#include "backends/cpu/simd/direct.h"

namespace kerata::backends::cpu {
namespace {

// A kernel's gradient is summed over the tiles while they are transformed, and is transformed back once.
// A task takes a part of the tiles, and a slice each of the channels and the filters.
class WinogradKernel {
 public:
  WinogradKernel(StepBuilder& step, const graph::Node& node, const TileGrid& grid)
      : grid_(grid),
        input_shape_(node.operands[0]->shape()),
        gradient_shape_(node.operands[1]->shape()),
        channels_(input_shape_[3]),
        filters_(gradient_shape_[3]),
        channel_slice_(slice_of(channels_, 128)),
        filter_slice_(slice_of(filters_, 64)),
        slices_(divide_up(channels_, channel_slice_) * divide_up(filters_, filter_slice_)),
        input_(step.read(node.operands[0])),
        gradient_(step.read(node.operands[1])) {
    constexpr std::int64_t kBlockFloats = 64 * 1024, kLeastBlocksOfPart = 4, kTasksPerThread = 4;
    // A block should fit the second-level cache, but each one passes over all the sums.
    block_ = std::max(kBlockFloats / (grid.places() * (channel_slice_ + filter_slice_)), channel_slice_ * 3 / 8);
    const std::int64_t parts = std::min(divide_up(step.lowering().threads() * kTasksPerThread, slices_),
                                        divide_up(grid.tiles(), block_ * kLeastBlocksOfPart));
    part_tiles_ = divide_up(grid.tiles(), parts);
    parts_ = divide_up(grid.tiles(), part_tiles_);
    block_ = divide_up(part_tiles_, divide_up(part_tiles_, block_));

    input_matrix_ = TileGrid::matrix_stride(block_ * channel_slice_);
    gradient_matrix_ = TileGrid::matrix_stride(block_ * filter_slice_);
    sum_matrix_ = TileGrid::matrix_stride(channel_slice_ * filter_slice_);
    row_offsets_ = multiples(1, channel_slice_);
    depth_offsets_ = multiples(channel_slice_, block_);
    partials_ = step.write_bytes(parts_ * node.type.bytes());
    inputs_ = step.reserve_scratch(grid.places() * input_matrix_ * 4);
    gradients_ = step.reserve_scratch(grid.places() * gradient_matrix_ * 4);
    sums_ = step.reserve_scratch(grid.places() * sum_matrix_ * 4);
  }

  double cost() const { return grid_.cost(channels_, filters_); }

  void operator()(const Frame& frame, const Epilogue& epilogue) const {
    const std::int64_t across = divide_up(filters_, filter_slice_);
    frame.for_each_task(parts_ * slices_, [&](std::int64_t task, std::byte* scratch) {
      const std::int64_t channel = task % slices_ / across * channel_slice_, filter = task % across * filter_slice_;
      const simd::Block slice{channel, std::min(channel_slice_, channels_ - channel), filter,
                              std::min(filter_slice_, filters_ - filter)};
      run_part(frame, task / slices_, slice, scratch);
    });
    epilogue.run_on_sum(frame, frame.at<float>(partials_), parts_);
  }

 private:
  std::int64_t slice_of(std::int64_t size, std::int64_t most) const {
    return round_up(divide_up(size, divide_up(size, most)), direct_.lanes);
  }

  void run_part(const Frame& frame, std::int64_t part, const simd::Block& slice, std::byte* scratch) const {
    auto* inputs = reinterpret_cast<float*>(scratch + inputs_);
    auto* gradients = reinterpret_cast<float*>(scratch + gradients_);
    auto* sums = reinterpret_cast<float*>(scratch + sums_);
    const std::int64_t first = part * part_tiles_, last = std::min(first + part_tiles_, grid_.tiles());
    for (std::int64_t begin = first; begin < last; begin += block_) {
      const std::int64_t end = std::min(begin + block_, last);
      grid_.for_each_run(begin, end, [&](const TileGrid::Run& run) {
        grid_.transforms.of_input(
            grid_.windows(frame.at<float>(input_) + slice.row, input_shape_, run),
            grid_.to_matrices(inputs + run.tiles_before * channel_slice_, input_matrix_, channel_slice_), run.tiles,
            slice.rows);
        grid_.transforms.of_result_gradient(
            grid_.tiles_of(frame.at<float>(gradient_) + slice.column, gradient_shape_, run),
            grid_.to_matrices(gradients + run.tiles_before * filter_slice_, gradient_matrix_, filter_slice_), run.tiles,
            slice.columns);
      });
      TileGrid::Stream coming_inputs = grid_.stream(input_shape_, end, end + block_);
      TileGrid::Stream coming_gradients = grid_.stream(gradient_shape_, end, end + block_);
      for (std::int64_t place = 0; place < grid_.places(); ++place) {
        // A slice reads only a part of each pixel.
        if (slice.rows == channels_) coming_inputs.prefetch_share(frame.at<float>(input_));
        if (slice.columns == filters_) coming_gradients.prefetch_share(frame.at<float>(gradient_));
        direct_.multiply({.height = slice.rows,
                          .depth = end - begin,
                          .width = slice.columns,
                          .lhs = inputs + place * input_matrix_,
                          .row_offsets = row_offsets_.data(),
                          .depth_offsets = depth_offsets_.data(),
                          .rhs = gradients + place * gradient_matrix_,
                          .rhs_stride = filter_slice_,
                          .out = sums + place * sum_matrix_,
                          .out_stride = filter_slice_,
                          .accumulate = begin > first});
      }
    }
    const std::int64_t tap_size = channels_ * filters_;
    float* corner = frame.at<float>(partials_) + part * 9 * tap_size + slice.row * filters_ + slice.column;
    grid_.transforms.to_kernel_gradient(grid_.from_matrices(sums, sum_matrix_, filter_slice_),
                                        {corner, 3 * tap_size, tap_size, filters_}, slice.rows, slice.columns);
  }

  TileGrid grid_;
  simd::Direct direct_ = simd::direct();
  Shape input_shape_, gradient_shape_;
  std::int64_t channels_, filters_, channel_slice_, filter_slice_, slices_;
  Place input_, gradient_, partials_;
  std::int64_t block_ = 0, part_tiles_ = 0, parts_ = 0;
  std::int64_t input_matrix_ = 0, gradient_matrix_ = 0, sum_matrix_ = 0;
  std::vector<std::int32_t> row_offsets_, depth_offsets_;
  std::int64_t inputs_ = 0, gradients_ = 0, sums_ = 0;  // In the scratch.
};

}  // namespace

Winograd plan_winograd_kernel(StepBuilder& step, const graph::Node& node, const TileGrid& grid) {
  WinogradKernel kernel(step, node, grid);
  return {kernel.cost(), std::move(kernel)};
}

}  // namespace kerata::backends::cpu
