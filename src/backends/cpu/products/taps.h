#pragma once

#include <array>
#include <vector>

#include "graph/node.h"

namespace kerata::backends::cpu {

// The arrays of the convolution that a node is, or is a gradient of.
struct ConvShapes {
  explicit ConvShapes(const graph::Node& node);

  std::int64_t groups() const { return input[-1] / kernel[-2]; }
  std::int64_t taps() const { return kernel.slice(0, kernel.rank() - 2).elements(); }

  Shape input, kernel, output;
};

// Each tap of a kernel is a matrix, which takes some pixels of a source to some of a target. This lists those pairs of
// pixels. Padding and the gaps of a stride are in none, so they cost nothing. The target is the convolution's output,
// or for an input gradient its input.
class Taps {
 public:
  using Point = std::array<std::int64_t, 4>;  // An image, a plane, a row and a column.

  // Consecutive pixels of the target.
  struct Tile {
    Point corner, size;
    std::int64_t first, pixels;
  };

  // A box of pairs. Each goes through `taps` taps from `tap` on, whose sources are consecutive pixels.
  struct Pairs {
    std::int64_t count() const { return size[0] * size[1] * size[2] * size[3]; }

    std::int64_t tap = 0, taps = 1;
    Point size{};
    std::int64_t source = 0, target = 0;  // The pixels of the first pair.
  };

  // Unless it `may_join` them, each box has one tap.
  Taps(const graph::Node& node, bool may_join);

  std::int64_t source_pixels() const { return axes_[0].sources * axes_[0].source_stride; }
  std::int64_t target_pixels() const { return axes_[0].targets * axes_[0].target_stride; }
  // Of all taps.
  double pairs() const;
  // Where the kernel has a tap. They are numbered in another order only for an input gradient.
  std::int64_t place_of(std::int64_t tap) const;

  // Makes tiles of at most so many pixels.
  void cut(std::int64_t most_pixels);
  std::int64_t tiles() const;
  std::int64_t largest_tile() const { return piece_ * axes_[cut_axis_].target_stride; }
  Tile tile(std::int64_t number) const;
  // About the first pixel of the source that no earlier pixel of the target needs.
  std::int64_t source_reached_at(std::int64_t target) const;

  // Calls `visit` with each box of the pairs whose targets are in the tile.
  template <class Visit>
  void for_each_box(const Tile& tile, const Visit& visit) const {
    visit_boxes<0>(tile, {}, visit);
  }

  // These write how many elements each pair's source or target is from the first pair's, and a few numbers more.
  static constexpr std::uint32_t kListedAtOnce = 4;
  std::int64_t longest_list() const { return largest_tile() + kListedAtOnce; }
  void list_sources(const Pairs& pairs, std::int32_t* offsets) const;
  void list_targets(const Pairs& pairs, std::int64_t pixel_size, std::int32_t* offsets) const;

 private:
  // Evenly spaced positions along an axis that have the same taps.
  struct Span {
    std::int64_t tap, taps, source, target, count;
  };
  struct Axis {
    std::int64_t window = 1, sources = 1, targets = 1;
    std::int64_t source_step = 1, target_step = 1;      // Within a span.
    std::int64_t source_stride = 1, target_stride = 1;  // In pixels.
    std::vector<Span> spans{{0, 1, 0, 0, 1}};
  };
  class Window;

  template <std::size_t kAxis, class Visit>
  void visit_boxes(const Tile& tile, const Pairs& outer, const Visit& visit) const {
    if constexpr (kAxis == std::tuple_size_v<Point>) {
      visit(outer);
    } else {
      for (const Span& span : axes_[kAxis].spans) {
        const Pairs pairs = extended(outer, kAxis, span, tile);
        if (pairs.size[kAxis] > 0) visit_boxes<kAxis + 1>(tile, pairs, visit);
      }
    }
  }
  Pairs extended(Pairs pairs, std::size_t axis, const Span& span, const Tile& tile) const;

  std::array<Axis, 4> axes_;
  std::vector<std::int64_t> places_in_row_;
  std::int64_t source_channels_;
  std::size_t cut_axis_ = 0;
  std::int64_t piece_ = 1;
};

}  // namespace kerata::backends::cpu
