#include "backends/cpu/packed/panels.h"
#include "backends/cpu/packed/winograd_plan.h"
#include "backends/cpu/simd/packed_winograd.h"

namespace kerata::backends::cpu::packed {
namespace {

// The tiles of a block are transformed, and then each panel of filters is multiplied and transformed back.
class WinogradStage final : public Stage {
 public:
  WinogradStage(const Layer& layer, const Context& context, const WinogradPlan& plan)
      : plan_(plan),
        transforms_(simd::tile_transforms(static_cast<int>(plan.tile[1]), plan.is_line)),
        source_(layer.source_shape()),
        result_(layer.result_shape()),
        pad_(layer.anchor->get<graph::ConvSpec>().pad_low),
        cut_(plan.filters, kernels_),
        finish_(layer.finish),
        block_(std::min(plan.tiles, plan.tiles_at_once())) {
    name = plan.tile[1] == 2 ? "winograd by 2" : "winograd by 4";
    units = plan.tiles;
    parts = cut_.count();
    units_together = kTileRows;
    // What is an odd number of cache lines apart falls into different sets.
    const auto odd_lines = [](std::int64_t floats) { return (divide_up(floats * 4, kCacheLine) | 1) * kCacheLine / 4; };
    square_stride_ = odd_lines(block_ * plan.depth);
    sum_stride_ = odd_lines(block_ * kernels_.panel_width);
    squares_ = reserve(plan.places * square_stride_ * 4);
    sums_ = reserve(plan.places * sum_stride_ * 4);
    table_ = reserve(block_ * std::int64_t{sizeof(float*)});

    // Zeros, the bias, and then each panel's matrix for each place.
    const std::int64_t row = cut_.padded_filters();
    const std::vector<std::int64_t> form{'w', plan.tile[1], plan.stride[0], plan.stride[1]};
    zeros_ = context.packed(layer, form, (2 + plan.places * plan.depth) * row, [&](float* target) {
      if (layer.bias.defined()) std::ranges::copy(layer.bias.values(), target + row);
      transform_weights(layer.weights, target + 2 * row);
    });
    bias_ = zeros_ + row;
    weights_ = bias_ + row;
  }

  void run(const Buffers& buffers, Interval tiles, Interval panels, std::byte* scratch) const override {
    const std::int64_t block = std::min(even_piece(tiles.size(), block_, kTileRows), block_);
    for (std::int64_t begin = tiles.begin; begin < tiles.end; begin += block) {
      const Interval own{begin, std::min(begin + block, tiles.end)};
      transform(buffers, own, reinterpret_cast<float*>(scratch + squares_));
      for (std::int64_t panel = panels.begin; panel < panels.end; ++panel) {
        multiply(own.size(), panel, plan_.has_large_weights() || begin == tiles.begin, scratch);
        finish(buffers, own, panel, reinterpret_cast<float*>(scratch + sums_));
      }
    }
  }

 private:
  static constexpr std::int64_t kTileRows = 6;

  void transform_weights(const Array& weights, float* panels) const {
    const Shape& shape = weights.shape();
    const std::int64_t channels = shape[2], filters = shape[3], depth = plan_.depth;
    std::vector<float> taps(9 * filters);
    for (std::int64_t row = 0; row < depth; ++row) {
      const std::int64_t channel = row % plan_.padded_channels;
      if (channel >= channels) continue;
      const auto [top, left] = plan_.corners[row / plan_.padded_channels];
      std::ranges::fill(taps, 0.0F);
      for (std::int64_t tap = 0; tap < 9; ++tap) {
        const std::int64_t y = top + tap / 3 * plan_.stride[0], x = left + tap % 3 * plan_.stride[1];
        if (y < shape[0] && x < shape[1])
          std::copy_n(&weights.values()[((y * shape[1] + x) * channels + channel) * filters], filters,
                      &taps[tap * filters]);
      }
      for (std::int64_t panel = 0; panel < cut_.count(); ++panel) {
        const std::int64_t first = cut_.first(panel), width = cut_.padded_width(panel);
        transforms_.of_taps(&taps[first], filters, cut_.width(panel),
                            panels + first * plan_.places * depth + row * width, depth * width);
      }
    }
  }

  // Calls `visit(image, y, x)` with each tile's first result.
  template <class Visit>
  void for_each_tile(Interval tiles, const Visit& visit) const {
    const std::int64_t height = result_[1], width = result_[2], high = plan_.tile[0], wide = plan_.tile[1];
    const std::int64_t down = divide_up(height, high), across = divide_up(width, wide), row = tiles.begin / across;
    std::int64_t image = row / down, y = row % down * high, x = tiles.begin % across * wide;
    for (std::int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
      visit(image, y, x);
      x += wide;
      if (x < width) continue;
      x = 0;
      y += high;
      if (y < height) continue;
      y = 0;
      ++image;
    }
  }

  void transform(const Buffers& buffers, Interval tiles, float* square) const {
    const std::int64_t height = source_[1], width = source_[2], channels = source_[3];
    const std::int64_t down = plan_.stride[0], across = plan_.stride[1];
    const auto steps = [](std::int64_t distance, std::int64_t stride) {
      return stride == 1 || distance <= 0 ? distance : divide_up(distance, stride);
    };
    for_each_tile(tiles, [&](std::int64_t image, std::int64_t result_y, std::int64_t result_x) {
      for (const auto& [top, left] : plan_.corners) {
        const std::int64_t y = result_y * down + top - pad_[0], x = result_x * across + left - pad_[1];
        transforms_.of_pixels(
            {buffers.source + ((image * height + y) * width + x) * channels, down * width * channels, across * channels,
             channels, steps(-y, down), steps(height - y, down), steps(-x, across), steps(width - x, across)},
            square, square_stride_);
        square += plan_.padded_channels;
      }
    });
  }

  void multiply(std::int64_t tiles, std::int64_t panel, bool fetches, std::byte* scratch) const {
    const std::int64_t depth = plan_.depth, width = cut_.padded_width(panel),
                       stretch = even_piece(depth, kPanelStretch, 4);
    auto* rows = reinterpret_cast<const float**>(scratch + table_);
    for (std::int64_t i = 0; i < tiles; ++i) rows[i] = reinterpret_cast<float*>(scratch + squares_) + i * depth;
    simd::PackedProduct product{.height = tiles,
                                .width = cut_.width(panel),
                                .rows = rows,
                                .segments = 1,
                                .panel = weights_ + cut_.first(panel) * plan_.places * depth,
                                .partials = reinterpret_cast<float*>(scratch + sums_)};
    for (std::int64_t place = 0; place < plan_.places; ++place, product.partials += sum_stride_) {
      for (std::int64_t done = 0; done < depth; done += stretch) {
        product.first = place * square_stride_ + done;
        product.depth = std::min(stretch, depth - done);
        product.start = done == 0 ? zeros_ : nullptr;
        product.words_ahead = fetches ? product.depth * width : 0;
        kernels_.multiply(product);
        product.panel += product.depth * width;
      }
    }
  }

  void finish(const Buffers& buffers, Interval tiles, std::int64_t panel, const float* sums) const {
    const std::int64_t height = result_[1], width = result_[2], filters = result_[3];
    const std::int64_t first = cut_.first(panel), stride = cut_.padded_width(panel);
    simd::TileResults results{.out = buffers.out,
                              .row_stride = width * filters,
                              .column_stride = filters,
                              .filters = cut_.width(panel),
                              .bias = bias_ + first,
                              .finish = {buffers.residual, finish_.low, finish_.high}};
    for_each_tile(tiles, [&](std::int64_t image, std::int64_t y, std::int64_t x) {
      results.corner = ((image * height + y) * width + x) * filters + first;
      results.rows = height - y;
      results.columns = width - x;
      transforms_.to_results(sums, sum_stride_, results);
      sums += stride;
    });
  }

  simd::PackedProducts kernels_ = simd::packed_products();
  WinogradPlan plan_;
  simd::TileTransforms transforms_;
  Shape source_, result_;
  graph::Sizes pad_;
  PanelCut cut_;
  simd::Finish finish_;
  std::int64_t block_, square_stride_ = 0, sum_stride_ = 0;
  const float *zeros_ = nullptr, *bias_ = nullptr, *weights_ = nullptr;
  std::int64_t squares_ = 0, sums_ = 0, table_ = 0;  // In the scratch.
};

}  // namespace

std::unique_ptr<Stage> winograd_stage(const Layer& layer, const Context& context) {
  const std::optional<WinogradPlan> plan = plan_winograd(layer, context);
  return plan ? std::make_unique<WinogradStage>(layer, context, *plan) : nullptr;
}

}  // namespace kerata::backends::cpu::packed
