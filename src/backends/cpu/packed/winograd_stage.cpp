#include "backends/cpu/packed/panels.h"
#include "backends/cpu/simd/packed_winograd.h"

namespace kerata::backends::cpu::packed {
namespace {

std::int64_t tiles_of(const Shape& result, std::int64_t size) {
  return result[0] * divide_up(result[1], size) * divide_up(result[2], size);
}

// The squares of a block should stay in the cache, but each block reads all the weights.
std::int64_t tiles_at_once(std::int64_t places, std::int64_t channels, std::int64_t filters) {
  const bool has_large_weights = places * channels * filters * 4 > kCachedBytes / 2;
  return has_large_weights ? tune("WL", 48) : tune("WS", 24);
}

// The tiles of a block are transformed, and then each panel of filters is multiplied and transformed back.
class WinogradStage final : public Stage {
 public:
  WinogradStage(const Layer& layer, const Context& context, int size)
      : transforms_(simd::tile_transforms(size)),
        source_(layer.source_shape()),
        result_(layer.result_shape()),
        pad_(layer.anchor->get<graph::ConvSpec>().pad_low),
        size_(size),
        places_((size_ + 2) * (size_ + 2)),
        channels_(source_[3]),
        row_stride_(round_up(channels_, kernels_.lanes)),
        cut_(result_[3], kernels_),
        finish_(layer.finish) {
    name = size == 2 ? "winograd 2x2" : "winograd 4x4";
    units = tiles_of(result_, size_);
    parts = cut_.count();
    units_together = kTileRows;
    block_ = std::min(units, tiles_at_once(places_, channels_, result_[3]));
    // What is an odd number of cache lines apart falls into different sets.
    const auto odd_lines = [](std::int64_t floats) { return (divide_up(floats * 4, kCacheLine) | 1) * kCacheLine / 4; };
    square_stride_ = odd_lines(block_ * row_stride_);
    sum_stride_ = odd_lines(block_ * kernels_.panel_width);
    squares_ = reserve(places_ * square_stride_ * 4);
    sums_ = reserve(places_ * sum_stride_ * 4);
    table_ = reserve(block_ * std::int64_t{sizeof(float*)});
    pack(layer, context);
  }

  void run(const Buffers& buffers, Interval tiles, Interval panels, std::byte* scratch) const override {
    const std::int64_t block = std::min(even_piece(tiles.size(), block_, kTileRows), block_);
    const bool is_large = places_ * channels_ * result_[3] * 4 > kCachedBytes / 2;
    for (std::int64_t begin = tiles.begin; begin < tiles.end; begin += block) {
      const Interval own{begin, std::min(begin + block, tiles.end)};
      transform(buffers, own, reinterpret_cast<float*>(scratch + squares_));
      for (std::int64_t panel = panels.begin; panel < panels.end; ++panel) {
        multiply(own.size(), panel, is_large || begin == tiles.begin, scratch);
        finish(buffers, own, panel, reinterpret_cast<float*>(scratch + sums_));
      }
    }
  }

 private:
  static constexpr std::int64_t kTileRows = 6;

  // Zeros, the bias, and then each panel's matrix for each place.
  void pack(const Layer& layer, const Context& context) {
    const std::int64_t filters = result_[3], row = cut_.padded_filters();
    zeros_ = context.packed(layer, {'w', size_}, (2 + places_ * channels_) * row, [&](float* target) {
      if (layer.bias.defined()) std::ranges::copy(layer.bias.values(), target + row);
      for (std::int64_t panel = 0; panel < cut_.count(); ++panel) {
        const std::int64_t first = cut_.first(panel), width = cut_.padded_width(panel);
        for (std::int64_t channel = 0; channel < channels_; ++channel) {
          transforms_.of_taps(&layer.weights.values()[channel * filters + first], channels_ * filters, cut_.width(panel),
                              target + 2 * row + first * places_ * channels_ + channel * width, channels_ * width);
        }
      }
    });
    bias_ = zeros_ + row;
    weights_ = bias_ + row;
  }

  // Calls `visit(image, y, x)` with each tile's first result.
  template <class Visit>
  void for_each_tile(Interval tiles, const Visit& visit) const {
    const std::int64_t height = result_[1], width = result_[2];
    const std::int64_t down = divide_up(height, size_), across = divide_up(width, size_), row = tiles.begin / across;
    std::int64_t image = row / down, y = row % down * size_, x = tiles.begin % across * size_;
    for (std::int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
      visit(image, y, x);
      if ((x += size_) < width) continue;
      x = 0;
      if ((y += size_) >= height) y = 0, ++image;
    }
  }

  void transform(const Buffers& buffers, Interval tiles, float* square) const {
    const std::int64_t height = source_[1], width = source_[2];
    for_each_tile(tiles, [&](std::int64_t image, std::int64_t y, std::int64_t x) {
      y -= pad_[0];
      x -= pad_[1];
      const float* corner = buffers.source + ((image * height + y) * width + x) * channels_;
      transforms_.of_pixels({corner, width * channels_, channels_, -y, height - y, -x, width - x}, square, square_stride_);
      square += row_stride_;
    });
  }

  void multiply(std::int64_t tiles, std::int64_t panel, bool fetches, std::byte* scratch) const {
    auto* rows = reinterpret_cast<const float**>(scratch + table_);
    for (std::int64_t i = 0; i < tiles; ++i) rows[i] = reinterpret_cast<float*>(scratch + squares_) + i * row_stride_;
    const std::int64_t words = channels_ * cut_.padded_width(panel);
    simd::PackedProduct product{.height = tiles,
                                .width = cut_.width(panel),
                                .rows = rows,
                                .segments = 1,
                                .depth = channels_,
                                .panel = weights_ + cut_.first(panel) * places_ * channels_,
                                .start = zeros_,
                                .partials = reinterpret_cast<float*>(scratch + sums_),
                                .words_ahead = fetches ? words : 0};
    for (std::int64_t place = 0; place < places_; ++place) {
      kernels_.multiply(product);
      product.first += square_stride_;
      product.panel += words;
      product.partials += sum_stride_;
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
  simd::TileTransforms transforms_;
  Shape source_, result_;
  graph::Sizes pad_;
  std::int64_t size_, places_, channels_, row_stride_;
  PanelCut cut_;
  simd::Finish finish_;
  std::int64_t block_ = 0, square_stride_ = 0, sum_stride_ = 0;
  const float *zeros_ = nullptr, *bias_ = nullptr, *weights_ = nullptr;
  std::int64_t squares_ = 0, sums_ = 0, table_ = 0;  // In the scratch.
};

// In multiply-adds of vectors, for tiles of this size or, with 1, for the plain product.
double cost_of(const Layer& layer, const Context& context, std::int64_t size) {
  constexpr std::int64_t kSharedCacheBytes = 16 << 20, kLeastRows = 3, kPlainBlock = 96;
  constexpr double kPerTransformedVector = 7, kPerSums = 3, kNotHidden = 0.25;
  const std::int64_t lanes = simd::packed_products().lanes, channels = layer.source_shape()[3];
  const std::int64_t vectors = divide_up(layer.result_shape()[3], lanes), tiles = tiles_of(layer.result_shape(), size);
  const std::int64_t places = (size + 2) * (size + 2), weights = places * channels * vectors;
  // A line takes about as long from memory, or from the shared cache, as so many multiply-adds.
  const double per_line = context.weight_bytes > kSharedCacheBytes ? 12 : 5;
  const std::int64_t block = size == 1 ? kPlainBlock : tiles_at_once(places, channels, vectors * lanes);
  const std::int64_t passes = weights * lanes * 4 > kCachedBytes / 2 ? divide_up(tiles, block) : 1;
  const double reading = static_cast<double>(weights * lanes * 4) / kCacheLine * (per_line + 5 * static_cast<double>(passes - 1));
  const double products = static_cast<double>(weights) * static_cast<double>(std::max(tiles, kLeastRows));
  const double of_place = kPerTransformedVector * static_cast<double>(divide_up(channels, lanes) + vectors) +
                          kPerSums * static_cast<double>(vectors);
  const double transforms = size == 1 ? 0 : static_cast<double>(tiles * places) * of_place;
  return std::max(reading, products) + kNotHidden * std::min(reading, products) + transforms;
}

}  // namespace

std::unique_ptr<Stage> winograd_stage(const Layer& layer, const Context& context) {
  // Tiles of four take four times the memory of the weights.
  constexpr std::int64_t kMostWeightsForFour = 1 << 20;
  if (layer.anchor->op != graph::Op::Conv || context.store->range_before(layer.weights)) return nullptr;
  const auto& spec = layer.anchor->get<graph::ConvSpec>();
  const graph::Sizes ones{1, 1};
  if (spec.stride != ones || spec.dilation != ones || layer.weights.shape().slice(0, 2) != Shape{3, 3}) return nullptr;
  int best = cost_of(layer, context, 2) < cost_of(layer, context, 1) ? 2 : 1;
  if (layer.weights.size() <= kMostWeightsForFour && cost_of(layer, context, 4) < cost_of(layer, context, best)) best = 4;
  best = static_cast<int>(tune("WINO", best));
  return best == 1 ? nullptr : std::make_unique<WinogradStage>(layer, context, best);
}

}  // namespace kerata::backends::cpu::packed
