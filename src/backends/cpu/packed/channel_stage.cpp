#include <limits>
#include "backends/cpu/packed/stage.h"
#include "backends/cpu/simd/channel_windows.h"

namespace kerata::backends::cpu::packed {
namespace {

// A depthwise convolution, or a max pool.
class ChannelStage final : public Stage {
 public:
  ChannelStage(const Layer& layer, const Context& context)
      : source_(layer.source_shape()), result_(layer.result_shape()), finish_(layer.finish) {
    units = result_.slice(0, 3).elements();
    units_together = result_[1] > 1 ? result_[2] : 1;
    window_ = {.image = {source_[1], source_[2]}, .dilation = {1, 1}, .channels = source_[3]};
    if (layer.weights.defined()) {
      describe_convolution(layer, context);
    } else {
      describe_pool(layer);
    }
  }

  void run(const Buffers& buffers, Interval pixels, Interval, std::byte*) const override {
    const std::int64_t height = result_[1], width = result_[2], channels = window_.channels;
    const std::int64_t image_size = window_.image[0] * window_.image[1] * channels;
    for (std::int64_t row = pixels.begin / width; row * width < pixels.end; ++row) {
      const std::int64_t first = row * width;
      simd::WindowRow piece{.image = buffers.source + row / height * image_size,
                            .y = row % height,
                            .begin = std::max<std::int64_t>(pixels.begin - first, 0),
                            .end = std::min(pixels.end - first, width),
                            .out = buffers.out + first * channels,
                            .finish = finish_};
      if (buffers.residual != nullptr) piece.finish.residual = buffers.residual + first * channels;
      kernel_.slide(window_, piece);
    }
  }

  std::optional<Interval> reach(Interval pixels) const override {
    const std::int64_t span = (window_.window[0] - 1) * window_.dilation[0] + 1;
    return rows_reached(pixels, source_, result_, span, window_.stride[0], window_.pad[0]);
  }

 private:
  void describe_convolution(const Layer& layer, const Context& context) {
    name = "depthwise";
    const auto& spec = layer.anchor->get<graph::ConvSpec>();
    window_.window = height_width(layer.weights.shape().sizes());
    window_.stride = height_width(spec.stride);
    window_.dilation = height_width(spec.dilation);
    window_.pad = height_width(spec.pad_low);
    const std::int64_t channels = window_.channels, lanes = kernel_.lanes, taps = layer.weights.size() / channels;
    window_.weights = context.packed(layer, {'c'}, (1 + taps) * round_up(channels, lanes), [&](float* target) {
      for (std::int64_t first = 0; first < channels; first += lanes) {
        const std::int64_t count = std::min(lanes, channels - first);
        if (layer.bias.defined()) std::copy_n(&layer.bias.values()[first], count, target);
        target += lanes;
        for (std::int64_t tap = 0; tap < taps; ++tap, target += lanes)
          std::copy_n(&layer.weights.values()[tap * channels + first], count, target);
      }
    });
  }

  void describe_pool(const Layer& layer) {
    name = "max pool";
    const auto& spec = layer.anchor->get<graph::PoolSpec>();
    window_.window = height_width(spec.window);
    window_.stride = height_width(spec.stride);
    window_.pad = height_width(spec.pad_low);
    window_.padding = layer.zeros_around ? 0 : -std::numeric_limits<float>::infinity();
    if (!layer.zeros_around) return;
    const graph::Sizes& low = layer.zeros_around->get<graph::PadSpec>().low;
    window_.pad = {low[1], low[2]};
  }

  simd::ChannelWindows kernel_ = simd::channel_windows();
  Shape source_, result_;
  simd::Finish finish_;
  simd::ChannelWindow window_;
};

}  // namespace

std::unique_ptr<Stage> channel_stage(const Layer& layer, const Context& context) {
  return std::make_unique<ChannelStage>(layer, context);
}

}  // namespace kerata::backends::cpu::packed
