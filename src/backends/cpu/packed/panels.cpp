#include "backends/cpu/packed/panels.h"
#include <bit>
#include <cmath>

namespace kerata::backends::cpu::packed {
namespace {

constexpr std::int64_t kRowsBeforePanels = 3;

void pack_floats(const TapMatrices& weights, const std::vector<std::int64_t>& taps, const PanelCut& cut,
                 float* target) {
  for (std::int64_t panel = 0; panel < cut.count(); ++panel) {
    const std::int64_t first = cut.first(panel), width = cut.width(panel), stride = cut.padded_width(panel);
    for (const std::int64_t tap : taps) {
      for (std::int64_t channel = 0; channel < weights.channels; ++channel, target += stride) {
        for (std::int64_t i = 0; i < width; ++i) target[i] = weights.at(tap, channel, first + i);
      }
    }
  }
}

// What 1 stands for in each filter. It is the same on every CPU, and so leaves the room that AVX2 needs.
std::vector<float> units_of_filters(const TapMatrices& weights, const std::vector<std::int64_t>& taps) {
  constexpr float kLargestPair = 127;
  std::vector<float> units(weights.filters, std::numeric_limits<float>::min());
  for (const std::int64_t tap : taps) {
    for (std::int64_t channel = 0; channel < weights.channels; channel += 2) {
      for (std::int64_t filter = 0; filter < weights.filters; ++filter) {
        const float next = channel + 1 < weights.channels ? weights.at(tap, channel + 1, filter) : 0;
        const float pair = std::abs(weights.at(tap, channel, filter)) + std::abs(next);
        units[filter] = std::max(units[filter], pair / kLargestPair);
      }
    }
  }
  return units;
}

void pack_bytes(const TapMatrices& weights, const std::vector<std::int64_t>& taps, const PanelCut& cut,
                simd::Quantizer quantizer, float* start, float* scale, float* words) {
  const std::vector<float> units = units_of_filters(weights, taps);
  std::vector<std::int32_t> sums(weights.filters);
  auto* target = reinterpret_cast<std::int8_t*>(words);
  for (std::int64_t panel = 0; panel < cut.count(); ++panel) {
    const std::int64_t first = cut.first(panel), width = cut.width(panel), stride = 4 * cut.padded_width(panel);
    for (const std::int64_t tap : taps) {
      for (std::int64_t channel = 0; channel < weights.channels; ++channel) {
        for (std::int64_t i = 0; i < width; ++i) {
          const auto byte =
              static_cast<std::int8_t>(std::lrint(weights.at(tap, channel, first + i) / units[first + i]));
          target[channel / 4 * stride + 4 * i + channel % 4] = byte;
          sums[first + i] += byte;
        }
      }
      target += divide_up(weights.channels, 4) * stride;
    }
  }
  for (std::int64_t filter = 0; filter < weights.filters; ++filter) {
    start[filter] = std::bit_cast<float>(-static_cast<std::int32_t>(quantizer.zero) * sums[filter]);
    scale[filter] = units[filter] / quantizer.factor;
  }
}

}  // namespace

Panels pack_panels(const Layer& layer, const Context& context, const std::vector<std::int64_t>& taps,
                   const PanelCut& cut, std::optional<simd::Quantizer> quantizer) {
  const TapMatrices weights(layer);
  const std::int64_t row = cut.padded_filters(),
                     depth = std::ssize(taps) * divide_up(weights.channels, quantizer ? 4 : 1);
  const simd::Quantizer used = quantizer.value_or(simd::Quantizer{.factor = 0});
  std::vector<std::int64_t> form{'p', weights.is_transposed ? 1 : 0, std::bit_cast<std::int32_t>(used.factor),
                                 std::bit_cast<std::int32_t>(used.zero), std::ssize(taps)};
  form.insert(form.end(), taps.begin(), taps.end());
  const float* all = context.packed(layer, std::move(form), (kRowsBeforePanels + depth) * row, [&](float* target) {
    if (layer.bias.defined()) std::ranges::copy(layer.bias.values(), target);
    float* words = target + kRowsBeforePanels * row;
    if (!quantizer) return pack_floats(weights, taps, cut, words);
    pack_bytes(weights, taps, cut, used, target + row, target + 2 * row, words);
  });
  return {.words = all + kRowsBeforePanels * row,
          .start = quantizer ? all + row : all,
          .scale = all + 2 * row,
          .bias = all};
}

simd::Quantizer quantizer_for(Store::Range range) {
  constexpr double kLargestByte = 255, kLeastWidth = 1e-30;
  const double least = std::min(range.least, 0.0F), most = std::max(range.most, 0.0F);
  const double factor = kLargestByte / std::max(most - least, kLeastWidth);
  return {static_cast<float>(factor), static_cast<float>(std::round(-least * factor))};
}

}  // namespace kerata::backends::cpu::packed
