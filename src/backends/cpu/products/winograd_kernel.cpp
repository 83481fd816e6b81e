// A kernel's gradient is summed over the tiles while they are transformed, and is transformed back once.

#include "backends/cpu/products/winograd_grid.h"
#include "backends/cpu/simd/packing.h"

namespace kerata::backends::cpu {
namespace {

struct WinogradOperands {
  WinogradOperands(StepBuilder& step, const graph::Node& node, const TileGrid& tiles)
      : grid(tiles),
        input_shape(node.operands[0]->shape()),
        gradient_shape(node.operands[1]->shape()),
        channels(input_shape[3]),
        filters(gradient_shape[3]),
        input(step.read(node.operands[0])),
        gradient(step.read(node.operands[1])) {}

  // The slice is of channels and filters.
  void transform(const Frame& frame, std::int64_t begin, std::int64_t end, const simd::Block& slice,
                 const simd::Matrices& inputs, const simd::Matrices& gradients) const {
    grid.transform_input(frame.at<float>(input) + slice.row, input_shape, begin, end, slice.rows, inputs);
    grid.transform_gradient(frame.at<float>(gradient) + slice.column, gradient_shape, begin, end, slice.columns,
                            gradients);
  }

  std::int64_t slices(std::int64_t rows, std::int64_t columns) const {
    return divide_up(channels, rows) * divide_up(filters, columns);
  }
  simd::Block slice(std::int64_t number, std::int64_t rows, std::int64_t columns) const {
    const std::int64_t across = divide_up(filters, columns);
    const std::int64_t channel = number / across * rows, filter = number % across * columns;
    return {channel, std::min(rows, channels - channel), filter, std::min(columns, filters - filter)};
  }

  TileGrid grid;
  Shape input_shape, gradient_shape;
  std::int64_t channels, filters;
  Place input, gradient;
};

// A task takes a part of the tiles, and a slice each of the channels and the filters.
class KernelFromManyTiles {
 public:
  KernelFromManyTiles(StepBuilder& step, const graph::Node& node, const TileGrid& grid)
      : operands_(step, node, grid),
        channel_slice_(slice_of(operands_.channels, 128)),
        filter_slice_(slice_of(operands_.filters, 64)),
        slices_(operands_.slices(channel_slice_, filter_slice_)) {
    constexpr std::int64_t kBlockFloats = 24 * 1024, kLeastBlock = 24, kLeastBlocksOfPart = 4, kTasksPerThread = 4;
    // A block should fit the second-level cache, but each one passes over all the sums.
    block_ = std::max(
        {kBlockFloats / (grid.places() * (channel_slice_ + filter_slice_)), channel_slice_ * 3 / 8, kLeastBlock});
    const std::int64_t threads = step.lowering().threads();
    const std::int64_t rounds =
        std::clamp<std::int64_t>(grid.tiles() * slices_ / (threads * block_ * kLeastBlocksOfPart), 1, kTasksPerThread);
    part_tiles_ =
        divide_up(grid.tiles(), std::min(divide_up(threads * rounds, slices_), divide_up(grid.tiles(), block_)));
    parts_ = divide_up(grid.tiles(), part_tiles_);
    block_ = even_piece(part_tiles_, block_, 1);

    partials_ = step.write_bytes(parts_ * node.type.bytes());
    inputs_ = {step, grid, block_, channel_slice_, MatrixStore::Owner::Worker};
    gradients_ = {step, grid, block_, filter_slice_, MatrixStore::Owner::Worker};
    sums_ = {step, grid, channel_slice_, filter_slice_, MatrixStore::Owner::Worker};
  }

  void operator()(const Frame& frame, const Epilogue& epilogue) const {
    frame.for_each_task(parts_ * slices_, [&](std::int64_t task, std::byte* scratch) {
      run_part(frame, task / slices_, operands_.slice(task % slices_, channel_slice_, filter_slice_), scratch);
    });
    epilogue.run_on_sum(frame, frame.at<float>(partials_), parts_);
  }

 private:
  std::int64_t slice_of(std::int64_t size, std::int64_t most) const {
    return round_up(even_piece(size, most, 1), operands_.grid.products.panel_width);
  }

  void run_part(const Frame& frame, std::int64_t part, const simd::Block& slice, std::byte* scratch) const {
    const TileGrid& grid = operands_.grid;
    simd::MatrixProducts products{.lhs = inputs_.at(frame, scratch),
                                  .rhs = gradients_.at(frame, scratch),
                                  .sums = sums_.at(frame, scratch),
                                  .height = slice.rows,
                                  .width = slice.columns};
    const std::int64_t first = part * part_tiles_, last = std::min(first + part_tiles_, grid.tiles());
    for (std::int64_t begin = first; begin < last; begin += block_, products.accumulate = true) {
      const std::int64_t end = std::min(begin + block_, last);
      operands_.transform(frame, begin, end, slice, products.lhs, products.rhs);
      products.depth = end - begin;
      simd::PrefetchList coming;
      // A slice reads only a part of each pixel.
      if (slice.rows == operands_.channels)
        grid.fetch(frame.at<float>(operands_.input), operands_.input_shape, end, end + block_, coming);
      if (slice.columns == operands_.filters)
        grid.fetch(frame.at<float>(operands_.gradient), operands_.gradient_shape, end, end + block_, coming);
      grid.products.multiply_transposed(products, grid.places(), coming.addresses());
    }
    const std::int64_t filters = operands_.filters, tap_size = operands_.channels * filters;
    float* corner = frame.at<float>(partials_) + part * 9 * tap_size + slice.row * filters + slice.column;
    grid.transforms.to_kernel_gradient(products.sums, {corner, 3 * tap_size, tap_size, filters}, slice.rows,
                                       slice.columns);
  }

  WinogradOperands operands_;
  std::int64_t channel_slice_, filter_slice_, slices_;
  std::int64_t block_ = 0, part_tiles_ = 0, parts_ = 0;
  Place partials_;
  MatrixStore inputs_, gradients_, sums_;
};

// All tiles are transformed first. Then a task finishes a few channels' weights, and gives them straight to the
// epilogue.
class KernelFromFewTiles {
 public:
  KernelFromFewTiles(StepBuilder& step, const graph::Node& node, const TileGrid& grid)
      : operands_(step, node, grid),
        panel_width_(grid.products.panel_width),
        inputs_(step, grid, grid.tiles(), operands_.channels, MatrixStore::Owner::All),
        gradients_(step, grid, grid.tiles(), operands_.filters, MatrixStore::Owner::All),
        sums_(step, grid, panel_width_, panel_width_, MatrixStore::Owner::Worker) {
    constexpr std::int64_t kWidestSlice = 512, kNarrowestSlice = 64;
    const std::int64_t across = divide_up(step.lowering().threads(), divide_up(operands_.channels, panel_width_));
    const std::int64_t most = std::clamp(divide_up(operands_.filters, across), kNarrowestSlice, kWidestSlice);
    filter_slice_ = even_piece(operands_.filters, most, panel_width_);
    results_ = step.reserve_scratch((9 * (panel_width_ * filter_slice_ + kCacheLine / 4) + simd::kGranule) * 4);
  }

  void operator()(const Frame& frame, const Epilogue& epilogue) const {
    const TileGrid& grid = operands_.grid;
    frame.for_each_range(grid.tiles(), grid.places() * (operands_.channels + operands_.filters), 1,
                         [&](std::int64_t begin, std::int64_t end, std::byte*) {
                           operands_.transform(frame, begin, end, {0, operands_.channels, 0, operands_.filters},
                                               inputs_.at(frame, nullptr).from(begin, 0),
                                               gradients_.at(frame, nullptr).from(begin, 0));
                         });
    epilogue.expression().for_each_range(
        frame, operands_.slices(panel_width_, filter_slice_), grid.places() * grid.tiles() * filter_slice_, 1,
        [&](Evaluator& evaluator, std::int64_t begin, std::int64_t end, std::byte* scratch) {
          for (std::int64_t i = begin; i < end; ++i) {
            run_slice(frame, epilogue.expression(), operands_.slice(i, panel_width_, filter_slice_), evaluator,
                      scratch);
          }
        });
  }

 private:
  void run_slice(const Frame& frame, const Expression& epilogue, const simd::Block& slice, Evaluator& evaluator,
                 std::byte* scratch) const {
    const TileGrid& grid = operands_.grid;
    auto* results = reinterpret_cast<float*>(scratch + results_);
    const std::int64_t tap_stride = slice.rows * slice.columns + kCacheLine / 4;
    const std::int64_t filters = operands_.filters, tap_size = operands_.channels * filters;
    for (std::int64_t column = 0; column < slice.columns; column += panel_width_) {
      const simd::MatrixProducts products{.lhs = inputs_.at(frame, scratch).from(0, slice.row),
                                          .rhs = gradients_.at(frame, scratch).from(0, slice.column + column),
                                          .sums = sums_.at(frame, scratch),
                                          .height = slice.rows,
                                          .depth = grid.tiles(),
                                          .width = std::min(panel_width_, slice.columns - column)};
      // Each panel's product fetches as many whole rows of the slice as are its share.
      const std::int64_t first = column * slice.rows / slice.columns,
                         last = (column + products.width) * slice.rows / slice.columns;
      simd::PrefetchList coming;
      for (const Expression::Stream& stream : epilogue.streams()) {
        for (std::int64_t tap = 0; tap < 9; ++tap) {
          coming.add_rows(frame.at<float>(stream.place) + tap * tap_size + (slice.row + first) * filters + slice.column,
                          last - first, slice.columns, filters);
        }
      }
      grid.products.multiply_transposed(products, grid.places(), coming.addresses());
      grid.transforms.to_kernel_gradient(products.sums, {results + column, 3 * tap_stride, tap_stride, slice.columns},
                                         slice.rows, products.width);
    }
    for (std::int64_t tap = 0; tap < 9; ++tap) {
      evaluator.run_rows(tap * tap_size + slice.row * filters + slice.column, slice.rows, slice.columns, filters,
                         results + tap * tap_stride, slice.columns);
    }
  }

  WinogradOperands operands_;
  std::int64_t panel_width_, filter_slice_ = 0;
  MatrixStore inputs_, gradients_, sums_;
  std::int64_t results_ = 0;  // In the scratch.
};

}  // namespace

Winograd plan_winograd_kernel(StepBuilder& step, const graph::Node& node, const TileGrid& grid) {
  const std::int64_t channels = node.shape()[2], filters = node.shape()[3];
  const double cost = grid.cost(channels, filters);
  if (grid.tiles() <= std::min(channels, filters)) return {cost, KernelFromFewTiles(step, node, grid)};
  return {cost, KernelFromManyTiles(step, node, grid)};
}

}  // namespace kerata::backends::cpu
