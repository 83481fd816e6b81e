#include "kerata/layers/histogram.h"
#include "nn/layers/checks.h"
#include "nn/layers/image_layer.h"
#include "nn/ranges.h"
#include "tensor/batch_share.h"
#include "tensor/ops/gathers.h"

namespace kerata {
namespace {

// The two tiles whose middles a pixel lies between, along one axis.
struct NearestTiles {
  NearestTiles(const Tensor& places, std::int64_t tile, std::int64_t count) {
    const Tensor place = cast(places, DType::Float32) / tile - 0.5, before = floor(place);
    tiles = {cast(clip(before, 0, count - 1), DType::Int32), cast(clip(before + 1, 0, count - 1), DType::Int32)};
    shares = {1 - (place - before), place - before};
  }

  Tensors tiles, shares;
};

class AdaptiveEqualizationLayer : public ImageLayer {
 public:
  explicit AdaptiveEqualizationLayer(AdaptiveEqualizationOptions options = {})
      : ImageLayer(options), options_(std::move(options)) {}

 private:
  static constexpr std::int64_t kLevels = 256;

  void describe_own(Fields& fields) override {
    fields("clip_limit", options_.clip_limit);
    fields("tile_grid_size", options_.tile_grid_size);
  }
  void check_own() const override {
    expect_at_least("clip_limit", options_.clip_limit, 0);
    expect_size("tile_grid_size", options_.tile_grid_size);
  }
  bool is_random() const override { return false; }
  bool acts_in_inference() const override { return true; }

  // Each level's new value, from a histogram of so many pixels.
  Tensor tables(Tensor counts, std::int64_t pixels) const {
    if (options_.clip_limit > 0) {
      const Tensor kept = minimum(counts, options_.clip_limit * pixels / kLevels);
      counts = kept + mean(counts - kept, -1, true);
    }
    const Tensor below = cumsum(counts, -1), first = slice(below, -1, 0, 1);
    return clip((below - first) * 255 / where(first == pixels, 1, pixels - first), 0, 255);
  }

  Tensor transform(const Tensor& images, const ImageDraws& /*draws*/) const override {
    const Shape& shape = images.shape();
    const Size2D grid = options_.tile_grid_size,
                 tile((shape[1] + grid.height - 1) / grid.height, (shape[2] + grid.width - 1) / grid.width);
    const std::int64_t bins = shape[0] * grid.height * grid.width * shape[3] * kLevels;
    if (bins > INT32_MAX)
      reject("the histograms of this batch have {} bins, which is more than an index can tell apart", bins);
    const Tensor levels = cast(clip(scaled_to(255, images), 0, 255), DType::Int32);
    const auto bin_of = [&](const Tensor& x, const Tensor& down, const Tensor& across) {
      return (((iota(x.shape(), 0) * grid.height + down) * grid.width + across) * shape[3] + iota(x.shape(), 3)) *
                 kLevels +
             x;
    };

    const Tensor padded = pad(
        levels, {{0, 0}, {0, tile.height * grid.height - shape[1]}, {0, tile.width * grid.width - shape[2]}, {0, 0}},
        PadMode::Symmetric);
    const Tensor own_bins = bin_of(padded, floor_divide(iota(padded.shape(), 1), tile.height),
                                   floor_divide(iota(padded.shape(), 2), tile.width));
    const Tensor counts = segment_sum(ones({padded.shape().elements()}), reshape(own_bins, {-1}), bins);
    const Tensor table = reshape(tables(reshape(counts, {-1, kLevels}), tile.height * tile.width), {-1});

    const NearestTiles down(iota(shape, 1), tile.height, grid.height), across(iota(shape, 2), tile.width, grid.width);
    Tensor blend = 0.0;
    for (const int row : {0, 1}) {
      for (const int column : {0, 1}) {
        blend = blend + down.shares[row] * across.shares[column] *
                            tensor::take_clamped(table, bin_of(levels, down.tiles[row], across.tiles[column]));
      }
    }
    return tensor::row_by_row(scaled_from(255, blend), {images});
  }

  AdaptiveEqualizationOptions options_;
};

const Registration<AdaptiveEqualizationLayer> adaptive_equalization_registration{
    "ContrastLimitedAdaptiveHistogramEqualization"};

}  // namespace

ContrastLimitedAdaptiveHistogramEqualization::ContrastLimitedAdaptiveHistogramEqualization(
    const AdaptiveEqualizationOptions& options)
    : Layer(std::make_shared<AdaptiveEqualizationLayer>(options), options) {}

}  // namespace kerata
