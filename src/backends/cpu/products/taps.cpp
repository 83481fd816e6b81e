#include "backends/cpu/products/taps.h"

#include <cstring>
#include <numeric>

#include "backends/cpu/runtime/step.h"

namespace kerata::backends::cpu {
namespace {

// The first of 0, `step`, 2 * `step` and so on that is at least `least`, by its number.
std::int64_t steps_to_reach(std::int64_t least, std::int64_t step) {
  return least <= 0 ? 0 : step == 1 ? least : divide_up(least, step);
}

// Those beyond a row's end may wrap around, and are not used.
void list_box(const Taps::Point& size, const Taps::Point& steps, std::int32_t* offsets) {
  using Offsets = std::uint32_t __attribute__((vector_size(Taps::kListedAtOnce * 4)));
  const std::int64_t columns = size[3];
  const auto step = static_cast<std::uint32_t>(steps[3]);
  const Offsets in_row = Offsets{0, 1, 2, 3} * step;
  for (std::int64_t image = 0; image < size[0]; ++image) {
    for (std::int64_t plane = 0; plane < size[1]; ++plane) {
      for (std::int64_t row = 0; row < size[2]; ++row, offsets += columns) {
        Offsets next = in_row + static_cast<std::uint32_t>(image * steps[0] + plane * steps[1] + row * steps[2]);
        for (std::int64_t i = 0; i < columns; i += Taps::kListedAtOnce, next += Taps::kListedAtOnce * step)
          std::memcpy(offsets + i, &next, sizeof next);
      }
    }
  }
}

}  // namespace

ConvShapes::ConvShapes(const graph::Node& node)
    : input(node.op == graph::Op::ConvInputGrad ? node.shape() : node.operands[0]->shape()),
      kernel(node.op == graph::Op::ConvKernelGrad ? node.shape() : node.operands[1]->shape()),
      output(node.op == graph::Op::Conv ? node.shape() : node.operands[node.op == graph::Op::ConvKernelGrad]->shape()) {
}

// One axis of a convolution. Tap t of output o lies on input o * stride + t * dilation - pad.
class Taps::Window {
 public:
  Window(const graph::Node& node, const ConvShapes& shapes, int axis)
      : transposed_(node.op == graph::Op::ConvInputGrad),
        inputs_(shapes.input[axis + 1]),
        outputs_(shapes.output[axis + 1]),
        size_(shapes.kernel[axis]),
        stride_(node.get<graph::ConvSpec>().stride[axis]),
        dilation_(node.get<graph::ConvSpec>().dilation[axis]),
        pad_(node.get<graph::ConvSpec>().pad_low[axis]) {}

  Axis tap_by_tap() const {
    Axis axis = without_spans();
    for (std::int64_t tap = 0; tap < size_; ++tap) {
      const std::int64_t shift = tap * dilation_ - pad_, output = steps_to_reach(-shift, stride_);
      const std::int64_t input = output * stride_ + shift;
      const std::int64_t count = std::min(outputs_, steps_to_reach(inputs_ - shift, stride_)) - output;
      if (count > 0) axis.spans.push_back({tap, 1, transposed_ ? output : input, transposed_ ? input : output, count});
    }
    return axis;
  }

  bool has_adjacent_taps() const { return dilation_ == 1; }

  // In this order, the taps of one target are consecutive, and so are their sources.
  std::vector<std::int64_t> joined_order() const {
    std::vector<std::int64_t> places(size_);
    std::iota(places.begin(), places.end(), 0);
    if (transposed_) std::ranges::sort(places, {}, [&](std::int64_t tap) { return std::pair(tap % stride_, -tap); });
    return places;
  }

  Axis joined() const {
    const std::vector<std::int64_t> places = joined_order();
    std::vector<std::int64_t> numbers(size_);
    for (std::int64_t tap = 0; tap < size_; ++tap) numbers[places[tap]] = tap;

    Axis axis = without_spans();
    for (std::int64_t phase = 0; phase < std::min(axis.target_step, axis.targets); ++phase) {
      for (std::int64_t target = phase; target < axis.targets; target += axis.target_step) {
        Span span = transposed_ ? of_input(target) : of_output(target);
        if (span.taps <= 0) continue;
        span.tap = numbers[span.tap];
        Span* last = axis.spans.empty() ? nullptr : &axis.spans.back();
        if (last != nullptr && last->tap == span.tap && last->taps == span.taps) {
          ++last->count;
        } else {
          axis.spans.push_back(span);
        }
      }
    }
    return axis;
  }

 private:
  Axis without_spans() const {
    return transposed_ ? Axis{size_, outputs_, inputs_, 1, stride_, 1, 1, {}}
                       : Axis{size_, inputs_, outputs_, stride_, 1, 1, 1, {}};
  }

  Span of_output(std::int64_t output) const {
    const std::int64_t start = output * stride_ - pad_, first = std::max<std::int64_t>(start, 0);
    return {first - start, std::min(start + size_, inputs_) - first, first, output, 1};
  }

  Span of_input(std::int64_t input) const {
    const std::int64_t padded = input + pad_, first = steps_to_reach(padded - size_ + 1, stride_);
    return {padded - first * stride_, std::min(outputs_, padded / stride_ + 1) - first, first, input, 1};
  }

  bool transposed_;
  std::int64_t inputs_, outputs_, size_, stride_, dilation_, pad_;
};

Taps::Taps(const graph::Node& node, bool may_join) {
  // A tap of so many channels makes a product that is large enough.
  constexpr std::int64_t kEnoughChannels = 64;
  const ConvShapes shapes(node);
  const int rank = shapes.input.rank() - 2;
  const std::int64_t images = shapes.input[0];
  source_channels_ = node.operands[0]->shape()[-1];
  axes_[0] = {.sources = images, .targets = images, .spans = {{0, 1, 0, 0, images}}};
  for (int axis = 0; axis < rank; ++axis) axes_[axes_.size() - rank + axis] = Window(node, shapes, axis).tap_by_tap();

  const Window across(node, shapes, rank - 1);
  if (may_join && across.has_adjacent_taps() && shapes.groups() == 1 && source_channels_ < kEnoughChannels) {
    // Each column of a border has a span to itself, so borders must be few.
    Axis joined = across.joined();
    if (std::ssize(joined.spans) * std::ssize(joined.spans) <= 2 * joined.targets) {
      axes_.back() = std::move(joined);
      places_in_row_ = across.joined_order();
    }
  }

  for (std::size_t axis = axes_.size() - 1; axis > 0; --axis) {
    axes_[axis - 1].source_stride = axes_[axis].source_stride * axes_[axis].sources;
    axes_[axis - 1].target_stride = axes_[axis].target_stride * axes_[axis].targets;
  }
}

double Taps::pairs() const {
  double pairs = 1;
  for (const Axis& axis : axes_) {
    std::int64_t along = 0;
    for (const Span& span : axis.spans) along += span.taps * span.count;
    pairs *= static_cast<double>(along);
  }
  return pairs;
}

std::int64_t Taps::place_of(std::int64_t tap) const {
  if (places_in_row_.empty()) return tap;
  const std::int64_t in_row = tap % std::ssize(places_in_row_);
  return tap - in_row + places_in_row_[in_row];
}

void Taps::cut(std::int64_t most_pixels) {
  constexpr std::int64_t kMostOffset = INT32_MAX / std::tuple_size_v<Point>;
  for (cut_axis_ = axes_.size() - 1;; --cut_axis_) {
    const Axis& axis = axes_[cut_axis_];
    const std::int64_t reachable = kMostOffset / source_channels_ / axis.source_stride / axis.source_step;
    const std::int64_t most = std::max<std::int64_t>(std::min(most_pixels / axis.target_stride, reachable), 1);
    piece_ = even_piece(axis.targets, most, 1);
    if (cut_axis_ == 0 || piece_ < axis.targets) return;
  }
}

std::int64_t Taps::tiles() const {
  const Axis& axis = axes_[cut_axis_];
  return target_pixels() / axis.target_stride / axis.targets * divide_up(axis.targets, piece_);
}

Taps::Tile Taps::tile(std::int64_t number) const {
  Tile tile{{}, {}, 0, 1};
  for (std::size_t i = axes_.size(); i-- > 0;) {
    const Axis& axis = axes_[i];
    const std::int64_t piece = i > cut_axis_ ? axis.targets : i == cut_axis_ ? piece_ : 1;
    const std::int64_t pieces = divide_up(axis.targets, piece);
    tile.corner[i] = std::exchange(number, number / pieces) % pieces * piece;
    tile.size[i] = std::min(piece, axis.targets - tile.corner[i]);
    tile.first += tile.corner[i] * axis.target_stride;
    tile.pixels *= tile.size[i];
  }
  return tile;
}

std::int64_t Taps::source_reached_at(std::int64_t target) const {
  const Axis& images = axes_[0];
  const double share = static_cast<double>(target % images.target_stride) / static_cast<double>(images.target_stride);
  return std::min(target / images.target_stride * images.source_stride +
                      static_cast<std::int64_t>(share * static_cast<double>(images.source_stride)),
                  source_pixels());
}

Taps::Pairs Taps::extended(Pairs pairs, std::size_t i, const Span& span, const Tile& tile) const {
  const Axis& axis = axes_[i];
  const std::int64_t first = steps_to_reach(tile.corner[i] - span.target, axis.target_step);
  const std::int64_t end = steps_to_reach(tile.corner[i] + tile.size[i] - span.target, axis.target_step);
  pairs.tap = pairs.tap * axis.window + span.tap;
  pairs.taps = span.taps;
  pairs.size[i] = std::min(end, span.count) - first;
  pairs.source += (span.source + first * axis.source_step) * axis.source_stride;
  pairs.target += (span.target + first * axis.target_step) * axis.target_stride;
  return pairs;
}

void Taps::list_sources(const Pairs& pairs, std::int32_t* offsets) const {
  Point steps{};
  for (std::size_t i = 0; i < steps.size(); ++i)
    steps[i] = axes_[i].source_step * axes_[i].source_stride * source_channels_;
  list_box(pairs.size, steps, offsets);
}

void Taps::list_targets(const Pairs& pairs, std::int64_t pixel_size, std::int32_t* offsets) const {
  Point steps{};
  for (std::size_t i = 0; i < steps.size(); ++i) steps[i] = axes_[i].target_step * axes_[i].target_stride * pixel_size;
  list_box(pairs.size, steps, offsets);
}

}  // namespace kerata::backends::cpu
