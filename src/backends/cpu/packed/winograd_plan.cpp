#include "backends/cpu/packed/winograd_plan.h"
#include "backends/cpu/simd/height_width.h"

namespace kerata::backends::cpu::packed {
namespace {

constexpr std::int64_t kTaps = 3;

std::vector<std::int64_t> first_taps(std::int64_t window, std::int64_t stride) {
  std::vector<std::int64_t> found;
  for (std::int64_t tap = 0; tap < window; ++tap) {
    if (tap / stride % kTaps == 0) found.push_back(tap);
  }
  return found;
}

// In multiply-adds of vectors: of rows by so many vectors of weights, which are read again for each block.
double cost_of_products(std::int64_t rows, std::int64_t block, std::int64_t weights, std::int64_t lanes,
                        const Context& context) {
  constexpr std::int64_t kSharedCacheBytes = 16 << 20, kLeastRows = 3;
  constexpr double kLineFromMemory = 12, kLineFromSharedCache = 5, kNotHidden = 0.25;
  const std::int64_t bytes = weights * lanes * 4, passes = bytes > kCachedBytes / 2 ? divide_up(rows, block) : 1;
  const double first_pass = context.weight_bytes > kSharedCacheBytes ? kLineFromMemory : kLineFromSharedCache;
  const double reading =
      static_cast<double>(bytes) / kCacheLine * (first_pass + kLineFromSharedCache * static_cast<double>(passes - 1));
  const double products = static_cast<double>(weights) * static_cast<double>(std::max(rows, kLeastRows));
  return std::max(reading, products) + kNotHidden * std::min(reading, products);
}

}  // namespace

WinogradPlan::WinogradPlan(const Layer& layer, std::int64_t size)
    : is_line(layer.weights.shape()[0] == 1),
      tile{is_line ? 1 : size, size},
      stride(height_width(layer.anchor->get<graph::ConvSpec>().stride)),
      tiles(layer.result_shape()[0] * divide_up(layer.result_shape()[1], tile[0]) *
            divide_up(layer.result_shape()[2], size)),
      places((is_line ? 1 : size + 2) * (size + 2)),
      filters(layer.result_shape()[3]),
      padded_channels(round_up(layer.source_shape()[3], simd::packed_products().lanes)) {
  for (const std::int64_t y : first_taps(layer.weights.shape()[0], stride[0])) {
    for (const std::int64_t x : first_taps(layer.weights.shape()[1], stride[1])) corners.push_back({y, x});
  }
  depth = std::ssize(corners) * padded_channels;
}

std::optional<WinogradPlan> plan_winograd(const Layer& layer, const Context& context) {
  // Transformed weights take up to four times the memory.
  constexpr std::int64_t kMostWeights = 5 << 20, kPlainBlock = 96;
  constexpr double kPerTransformedVector = 7, kPerSum = 3, kWorthIt = 0.95;
  if (layer.anchor->op != graph::Op::Conv || context.store->range_before(layer.weights)) return std::nullopt;
  if (layer.anchor->get<graph::ConvSpec>().dilation != graph::Sizes{1, 1}) return std::nullopt;
  const Shape result = layer.result_shape();
  const std::int64_t lanes = simd::packed_products().lanes, vectors = divide_up(result[3], lanes);
  double least = kWorthIt * cost_of_products(result.slice(0, 3).elements(), kPlainBlock,
                                             layer.weights.size() / result[3] * vectors, lanes, context);
  std::optional<WinogradPlan> best;
  for (const std::int64_t size : {2, 4}) {
    const WinogradPlan plan(layer, size);
    const double of_place = kPerTransformedVector * static_cast<double>(divide_up(plan.depth, lanes) + vectors) +
                            kPerSum * static_cast<double>(vectors);
    const double cost =
        cost_of_products(plan.tiles, plan.tiles_at_once(), plan.places * plan.depth * vectors, lanes, context) +
        static_cast<double>(plan.tiles * plan.places) * of_place;
    if (cost >= least || plan.places * plan.depth * plan.filters > kMostWeights) continue;
    least = cost;
    best = plan;
  }
  return best;
}

}  // namespace kerata::backends::cpu::packed
