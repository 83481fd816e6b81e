#include "backends/cpu/products/winograd_grid.h"
#include "backends/cpu/simd/packing.h"

namespace kerata::backends::cpu {
namespace {

// An input gradient is a convolution too, of the result's gradient with the kernel's taps reversed and each transposed.
// Of the input and the kernel, the smaller is transformed whole, and the other a block at a time in a core's cache.
class WinogradImages {
 public:
  WinogradImages(StepBuilder& step, const graph::Node& node, const TileGrid& grid)
      : grid_(grid),
        input_shape_(node.operands[0]->shape()),
        result_shape_(node.shape()),
        channels_(input_shape_[3]),
        filters_(result_shape_[3]),
        panel_width_(grid.products.panel_width),
        input_(step.read(node.operands[0])),
        kernel_(step.read(node.operands[1])),
        reversed_(node.op == graph::Op::ConvInputGrad),
        few_tiles_(2 * grid.tiles() <= filters_),
        tiles_at_once_(divide_up(Expression::kBlock, grid.transforms.size * filters_)) {
    using enum MatrixStore::Owner;
    const std::int64_t threads = step.lowering().threads(), rows = grid.products.rows_at_once;
    if (few_tiles_) {
      constexpr std::int64_t kSliceFloats = 40 * 1024;
      filter_slice_ = round_up(kCacheLine / 4, panel_width_);
      channel_slice_ = even_piece(channels_, kSliceFloats / (grid.places() * filter_slice_), panel_width_);
      block_ = divide_up(grid.tiles(), divide_up(threads, divide_up(filters_, filter_slice_)));
      block_ = std::min(round_up(block_, 2 * rows), grid.tiles());
    } else {
      // A block's matrices should leave the second-level cache to the kernel, but each block reads all of that.
      constexpr std::int64_t kBlockFloats = 16 * 1024, kLeastBlock = 12;
      const std::int64_t fitting = kBlockFloats / (grid.places() * (channels_ + filters_));
      block_ = round_up(std::min(std::max(fitting, kLeastBlock), divide_up(grid.tiles(), threads)), rows);
    }
    const std::int64_t stored_tiles = few_tiles_ ? grid.tiles() + rows : block_, size = grid.transforms.size;
    inputs_ = {step, grid, stored_tiles, channels_, few_tiles_ ? All : Worker};
    sums_ = {step, grid, stored_tiles, filters_, few_tiles_ ? All : Worker};
    weights_ = few_tiles_ ? MatrixStore(step, grid, channel_slice_, filter_slice_, Worker)
                          : MatrixStore(step, grid, channels_, filters_, All);
    results_ = step.reserve_scratch((tiles_at_once_ * size * size * filters_ + simd::kGranule) * 4);
    turned_ = step.reserve_scratch(kTaps * kKernelRows * panel_width_ * 4);
  }

  double cost() const { return grid_.cost(channels_, filters_); }

  void operator()(const Frame& frame, const Epilogue& epilogue) const {
    few_tiles_ ? run_by_filters(frame, epilogue.expression()) : run_by_tiles(frame, epilogue.expression());
  }

 private:
  static constexpr std::int64_t kTaps = 9, kKernelRows = 16;

  void run_by_tiles(const Frame& frame, const Expression& epilogue) const {
    const simd::Matrices weights = weights_.at(frame, nullptr);
    frame.for_each_range(channels_, filters_ * grid_.places(), kKernelRows,
                         [&](std::int64_t begin, std::int64_t end, std::byte* scratch) {
                           transform_kernel(frame, {begin, end - begin, 0, filters_}, weights.from(begin, 0), scratch);
                         });
    const auto run = [&](Evaluator& evaluator, std::int64_t begin, std::int64_t end, std::byte* scratch) {
      evaluator.set_lookahead(0);
      for (std::int64_t tile = begin; tile < end; tile += block_) {
        run_block(frame, epilogue, tile, std::min(tile + block_, end), evaluator, scratch);
      }
    };
    epilogue.for_each_range(frame, grid_.tiles(), grid_.places() * channels_ * filters_ / 16, block_, run);
  }

  void run_block(const Frame& frame, const Expression& epilogue, std::int64_t begin, std::int64_t end,
                 Evaluator& evaluator, std::byte* scratch) const {
    const simd::MatrixProducts products{.lhs = inputs_.at(frame, scratch),
                                        .rhs = weights_.at(frame, scratch),
                                        .sums = sums_.at(frame, scratch),
                                        .height = end - begin,
                                        .depth = channels_,
                                        .width = filters_};
    grid_.transform_input(frame.at<float>(input_), input_shape_, begin, end, channels_, products.lhs);
    simd::PrefetchList coming;
    for (const Expression::Stream& stream : epilogue.streams()) {
      grid_.fetch(frame.at<float>(stream.place), result_shape_, begin, end, coming);
    }
    grid_.fetch(frame.at<float>(input_), input_shape_, begin + block_, end + block_, coming);
    grid_.products.multiply(products, grid_.places(), coming.addresses());
    finish(frame, epilogue, begin, end, products.sums, evaluator, scratch);
  }

  void run_by_filters(const Frame& frame, const Expression& epilogue) const {
    const simd::Matrices inputs = inputs_.at(frame, nullptr), sums = sums_.at(frame, nullptr);
    frame.for_each_range(grid_.tiles(), grid_.places() * channels_, 1, [&](std::int64_t begin, std::int64_t end, auto) {
      grid_.transform_input(frame.at<float>(input_), input_shape_, begin, end, channels_, inputs.from(begin, 0));
    });
    const std::int64_t slices = divide_up(filters_, filter_slice_);
    frame.for_each_task(divide_up(grid_.tiles(), block_) * slices, [&](std::int64_t task, std::byte* scratch) {
      const std::int64_t tile = task / slices * block_, filter = task % slices * filter_slice_;
      for (std::int64_t channel = 0; channel < channels_; channel += channel_slice_) {
        const simd::MatrixProducts products{.lhs = inputs.from(tile, channel),
                                            .rhs = weights_.at(frame, scratch),
                                            .sums = sums.from(tile, filter),
                                            .height = std::min(block_, grid_.tiles() - tile),
                                            .depth = std::min(channel_slice_, channels_ - channel),
                                            .width = std::min(filter_slice_, filters_ - filter),
                                            .accumulate = channel > 0};
        transform_kernel(frame, {channel, products.depth, filter, products.width}, products.rhs, scratch);
        simd::PrefetchList coming;
        const bool last = channel + channel_slice_ >= channels_;
        fetch_kernel(frame, last ? 0 : channel + channel_slice_, last ? filter + filter_slice_ : filter, coming);
        grid_.products.multiply(products, grid_.places(), coming.addresses());
      }
    });
    epilogue.for_each_range(frame, grid_.tiles(), grid_.places() * filters_, 1,
                            [&](Evaluator& evaluator, std::int64_t begin, std::int64_t end, std::byte* scratch) {
                              finish(frame, epilogue, begin, end, sums.from(begin, 0), evaluator, scratch);
                            });
  }

  void fetch_kernel(const Frame& frame, std::int64_t channel, std::int64_t filter, simd::PrefetchList& list) const {
    if (filter >= filters_) return;
    const simd::Block slice{channel, std::min(channel_slice_, channels_ - channel), filter,
                            std::min(filter_slice_, filters_ - filter)};
    const simd::Block stored = reversed_ ? slice.transposed() : slice;
    const std::int64_t stride = reversed_ ? channels_ : filters_;
    for (std::int64_t tap = 0; tap < kTaps; ++tap) {
      list.add_rows(frame.at<float>(kernel_) + tap * channels_ * filters_ + stored.row * stride + stored.column,
                    stored.rows, stored.columns, stride);
    }
  }

  // The block is of channels and filters.
  void transform_kernel(const Frame& frame, const simd::Block& block, const simd::Matrices& target,
                        std::byte* scratch) const {
    const float* kernel = frame.at<float>(kernel_);
    const std::int64_t tap_size = channels_ * filters_;
    if (!reversed_) {
      return grid_.transforms.of_kernel(
          {kernel + block.row * filters_ + block.column, 3 * tap_size, tap_size, filters_}, target, block.rows,
          block.columns);
    }
    auto* turned = reinterpret_cast<float*>(scratch + turned_);
    const std::int64_t turned_tap = kKernelRows * panel_width_;
    std::array<const float*, simd::kWidestWinogradPanel> stored{};
    for (std::int64_t column = 0; column < block.columns; column += panel_width_) {
      for (std::int64_t row = 0; row < block.rows; row += kKernelRows) {
        const std::int64_t rows = std::min(kKernelRows, block.rows - row);
        const std::int64_t columns = std::min(panel_width_, block.columns - column);
        const float* corner = kernel + (block.column + column) * channels_ + block.row + row;
        for (std::int64_t tap = 0; tap < kTaps; ++tap) {
          for (std::int64_t i = 0; i < columns; ++i) stored[i] = corner + tap * tap_size + i * channels_;
          packing_.transpose(stored.data(), columns, rows, turned + (kTaps - 1 - tap) * turned_tap, panel_width_);
        }
        grid_.transforms.of_kernel({turned, 3 * turned_tap, turned_tap, panel_width_}, target.from(row, column), rows,
                                   columns);
      }
    }
  }

  void finish(const Frame& frame, const Expression& epilogue, std::int64_t begin, std::int64_t end,
              const simd::Matrices& sums, Evaluator& evaluator, std::byte* scratch) const {
    const std::int64_t size = grid_.transforms.size, height = result_shape_[1], width = result_shape_[2];
    const KernelTaps kernel{frame.at<float>(kernel_), channels_, filters_, reversed_};
    const std::optional<Place> home = epilogue.passes_through_to();
    grid_.for_each_run(begin, end, tiles_at_once_, [&](const TileGrid::Run& run) {
      const std::int64_t rows = std::min(size, height - run.y), columns = std::min(run.tiles * size, width - run.x);
      const std::int64_t first = ((run.image * height + run.y) * width + run.x) * filters_;
      const bool goes_home = home && rows == size && columns == run.tiles * size;
      const simd::TargetSquares results{
          goes_home ? frame.at<float>(*home) + first : reinterpret_cast<float*>(scratch + results_),
          (goes_home ? width : run.tiles * size) * filters_, filters_, size * filters_};
      grid_.transforms.to_result(sums.from(run.tiles_before, 0), results, run.tiles, filters_);
      if (size == 4)
        mend_tiles_of_four(grid_.windows(frame.at<float>(input_), input_shape_, run), kernel, results, run.tiles);
      evaluator.run_rows(first, rows, columns * filters_, width * filters_, results.corner, results.row_stride);
    });
  }

  TileGrid grid_;
  simd::Packing packing_ = simd::packing();
  Shape input_shape_, result_shape_;
  std::int64_t channels_, filters_, panel_width_;
  Place input_, kernel_;
  bool reversed_, few_tiles_;
  std::int64_t tiles_at_once_;  // On their way to the epilogue.
  std::int64_t block_ = 0;      // Tiles.
  std::int64_t channel_slice_ = 0, filter_slice_ = 0;
  MatrixStore inputs_, weights_, sums_;
  std::int64_t results_ = 0, turned_ = 0;  // In the scratch.
};

}  // namespace

Winograd plan_winograd_images(StepBuilder& step, const graph::Node& node, const TileGrid& grid) {
  WinogradImages images(step, node, grid);
  return {images.cost(), std::move(images)};
}

}  // namespace kerata::backends::cpu
