#include "backends/cpu/products/kernel_panels.h"

namespace kerata::backends::cpu {
namespace {

// So many rows of the kernel are copied at a time, so that main memory is read in order.
constexpr std::int64_t kKernelRowsAtOnce = 16;

}  // namespace

KernelPanels::KernelPanels(StepBuilder& step, const graph::Node& node, std::initializer_list<std::int64_t> widths)
    : kernel_(step.read(node.operands[1])),
      transposed_(node.op == graph::Op::ConvInputGrad),
      groups_(ConvShapes(node).groups()),
      window_(ConvShapes(node).taps()),
      depth_(node.operands[0]->shape()[-1] / groups_),
      columns_(node.shape()[-1] / groups_) {
  std::int64_t columns = 0;
  for (const std::int64_t width : widths) columns = std::max(columns, round_up(columns_, width));
  panels_ = step.write_bytes(groups_ * columns * window_ * depth_ * 4);
  rows_ = step.reserve_scratch(std::max(std::max(widths), kKernelRowsAtOnce) * std::int64_t{sizeof(float*)});
}

void KernelPanels::pack(const Frame& frame, const Taps& taps, std::int64_t width) const {
  const std::int64_t channels = transposed_ ? columns_ : depth_, filters = transposed_ ? depth_ : columns_;
  const std::int64_t at_once = transposed_ ? width : kKernelRowsAtOnce, strips = divide_up(channels, at_once);
  const std::int64_t stride = groups_ * filters, filters_at_once = transposed_ ? filters : width;
  frame.for_each_range(
      window_ * strips, at_once * stride, 1, [&](std::int64_t begin, std::int64_t end, std::byte* scratch) {
        auto* rows = reinterpret_cast<const float**>(scratch + rows_);
        for (std::int64_t strip = begin; strip < end; ++strip) {
          const std::int64_t tap = strip / strips, channel = strip % strips * at_once;
          const std::int64_t height = std::min(at_once, channels - channel);
          const float* first = frame.at<float>(kernel_) + (taps.place_of(tap) * channels + channel) * stride;
          for (std::int64_t group = 0; group < groups_; ++group) {
            for (std::int64_t filter = 0; filter < filters; filter += filters_at_once) {
              for (std::int64_t i = 0; i < height; ++i) rows[i] = first + i * stride + group * filters + filter;
              const auto [row, column] = transposed_ ? std::pair(filter, channel) : std::pair(channel, filter);
              pack_strip(frame, rows, height, width, group, tap * depth_ + row, column);
            }
          }
        }
      });
}

void KernelPanels::pack_strip(const Frame& frame, const float* const* rows, std::int64_t height, std::int64_t width,
                              std::int64_t group, std::int64_t row, std::int64_t column) const {
  float* out = at(frame, width, group, column) + row * width;
  // What lies beyond a narrow panel must not look like an infinite weight.
  if (columns_ - column < width) std::fill_n(out, (transposed_ ? depth_ : height) * width, 0.0F);
  if (transposed_) return packing_.transpose(rows, height, depth_, out, width);
  packing_.copy(rows, height, std::min(width, columns_ - column), out, width);
}

}  // namespace kerata::backends::cpu
