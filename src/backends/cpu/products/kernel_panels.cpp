#include "backends/cpu/products/kernel_panels.h"

namespace kerata::backends::cpu {
namespace {

// So many rows of the kernel are copied at a time, so that main memory is read in order.
constexpr std::int64_t kKernelRowsAtOnce = 16;

}  // namespace

KernelPanels::KernelPanels(StepBuilder& step, const graph::Node& node, std::initializer_list<std::int64_t> widths,
                           std::optional<simd::Block> own)
    : kernel_(step.read(node.operands[1])),
      transposed_(node.op == graph::Op::ConvInputGrad),
      groups_(ConvShapes(node).groups()),
      window_(ConvShapes(node).taps()),
      depth_(node.operands[0]->shape()[-1] / groups_),
      columns_(node.shape()[-1] / groups_),
      stride_(node.operands[1]->shape()[-1]) {
  std::int64_t columns = 0;
  for (const std::int64_t width : widths) columns = std::max(columns, round_up(own ? own->columns : columns_, width));
  if (own) {
    own_ = step.reserve_scratch(own->rows * columns * 4);
  } else {
    panels_ = step.write_bytes(groups_ * columns * window_ * depth_ * 4);
  }
  rows_ = step.reserve_scratch(std::max(std::max(widths), kKernelRowsAtOnce) * std::int64_t{sizeof(float*)});
}

void KernelPanels::prepare(const Frame& frame, const Taps& taps, std::int64_t width) const {
  if (!panels_) return;
  const std::int64_t channels = transposed_ ? columns_ : depth_;
  const std::int64_t at_once = transposed_ ? width : kKernelRowsAtOnce, strips = divide_up(channels, at_once);
  const auto pack_range = [&](std::int64_t begin, std::int64_t end, std::byte* scratch) {
    for (std::int64_t strip = begin; strip < end; ++strip) {
      const std::int64_t row = strip / strips * depth_, channel = strip % strips * at_once;
      const std::int64_t count = std::min(at_once, channels - channel);
      Part part{
          0, transposed_ ? simd::Block{row, depth_, channel, count} : simd::Block{row + channel, count, 0, columns_}};
      for (; part.group < groups_; ++part.group) pack(frame, taps, width, part, shared(frame, width, part), scratch);
    }
  };
  frame.for_each_range(window_ * strips, at_once * stride_, 1, pack_range);
}

KernelPanels::Packed KernelPanels::find(const Frame& frame, const Taps& taps, std::int64_t width, const Part& part,
                                        std::byte* scratch) const {
  if (panels_) return shared(frame, width, part);
  const Packed own{reinterpret_cast<float*>(scratch + own_), part.block.rows * width};
  pack(frame, taps, width, part, own, scratch);
  return own;
}

void KernelPanels::list(const Frame& frame, const Taps& taps, std::int64_t width, Part part,
                        simd::PrefetchList& upcoming) const {
  auto& [row, rows, column, columns] = part.block;
  if (row >= window_ * depth_) return;
  if (panels_) return upcoming.add(shared(frame, width, part).first, rows * width);
  rows = std::min(rows, depth_ - row % depth_);
  if (transposed_) return upcoming.add_rows(stored(frame, taps, part.group, row, column), columns, rows, stride_);
  // One address stands for a row of several narrow panels, so each of those lists a share of the rows.
  const std::int64_t together = std::max<std::int64_t>(simd::kPrefetchedFloats / width, 1),
                     share = column / width % together;
  const std::int64_t begin = rows * share / together, end = rows * (share + 1) / together;
  upcoming.add_rows(stored(frame, taps, part.group, row + begin, column - share * width), end - begin, columns,
                    stride_);
}

KernelPanels::Packed KernelPanels::shared(const Frame& frame, std::int64_t width, const Part& part) const {
  const std::int64_t column = part.group * round_up(columns_, width) + part.block.column, height = window_ * depth_;
  return {frame.at<float>(*panels_) + column * height + part.block.row * width, height * width};
}

const float* KernelPanels::stored(const Frame& frame, const Taps& taps, std::int64_t group, std::int64_t row,
                                  std::int64_t column) const {
  const std::int64_t tap = taps.place_of(row / depth_), within = row % depth_;
  return frame.at<float>(kernel_) + (transposed_ ? (tap * columns_ + column) * stride_ + group * depth_ + within
                                                 : (tap * depth_ + within) * stride_ + group * columns_ + column);
}

void KernelPanels::pack(const Frame& frame, const Taps& taps, std::int64_t width, const Part& part, Packed out,
                        std::byte* scratch) const {
  auto* rows = reinterpret_cast<const float**>(scratch + rows_);
  const simd::Block& block = part.block;
  for (std::int64_t done = 0, height = 0; done < block.rows; done += height) {
    const std::int64_t row = block.row + done;
    height = std::min({block.rows - done, depth_ - row % depth_, transposed_ ? depth_ : kKernelRowsAtOnce});
    const float* corner = stored(frame, taps, part.group, row, block.column);
    float* panel = out.first + done * width;
    for (std::int64_t column = 0; column < block.columns; column += width, panel += out.stride) {
      const std::int64_t columns = std::min(width, block.columns - column);
      // What lies beyond a narrow panel must not look like an infinite weight.
      if (columns < width) std::fill_n(panel, height * width, 0.0F);
      const auto [count, length] = transposed_ ? std::pair(columns, height) : std::pair(height, columns);
      for (std::int64_t i = 0; i < count; ++i) rows[i] = corner + column * (transposed_ ? stride_ : 1) + i * stride_;
      (transposed_ ? packing_.transpose : packing_.copy)(rows, count, length, panel, width);
    }
  }
}

}  // namespace kerata::backends::cpu
