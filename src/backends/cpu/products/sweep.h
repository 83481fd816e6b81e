#pragma once

#include <optional>
#include <vector>

#include "backends/cpu/products/feed.h"
#include "backends/cpu/products/thin_convolution.h"
#include "backends/cpu/simd/sliding.h"

namespace kerata::backends::cpu {

// A way through the pixels of a batch of images, the target, that finds each one's taps in another, the source. A
// convolution's target is its result. Transposed, the target is its input. Padding and the gaps of a stride are no
// taps.
class Sweep {
 public:
  // The target is cut into pieces, in order. Each is a row of an image or a part of one.
  struct Piece {
    std::int64_t image = 0, row = 0, strip = 0;
    std::int64_t begin = 0, end = 0;  // Elements of the target.
  };

  Sweep(const ThinConvolution& convolution, bool transposed)
      : Sweep(transposed ? convolution.output : convolution.input, transposed ? convolution.input : convolution.output,
              convolution.kernel, convolution.spec, transposed) {}

  std::int64_t pieces() const { return images_ * std::ssize(rows_) * std::ssize(strips_); }
  std::int64_t largest_piece() const { return strips_.front().end * target_channels_; }

  // The multiply-adds of all pieces.
  double terms() const { return terms_; }
  std::int64_t scratch_bytes() const { return down_.window * across_.window * thin_ * std::int64_t{sizeof(simd::Tap)}; }

  // What one thread needs to go through some pieces.
  struct Cursor {
    // `taps` says where scratch_bytes() are in the scratch.
    Cursor(const Feed& feed, const Frame& frame, std::byte* scratch, std::int64_t taps)
        : source(feed, frame, scratch), taps(reinterpret_cast<simd::Tap*>(scratch + taps)) {}

    Piece piece;
    simd::PacedFetches fetches;
    Feed::Reader source;
    simd::Tap* taps;
  };
  // The cursor will go over each piece `passes` times, and fetch `target` as it does, unless that is null.
  void start(Cursor& cursor, std::int64_t piece, int passes, const float* target) const;
  void advance(Cursor& cursor) const;

  // For the cursor's piece, whose first element is at `target`. Each tap of the weights is (few channels, many).
  void convolve(Cursor& cursor, const float* weights, float* target) const;
  // Adds the piece's share of the weights' gradient. The source must not have more channels than the target.
  void correlate(Cursor& cursor, const float* target, float* weights) const;

 private:
  // The taps of a position along one axis, which are evenly spaced, and the source of the first.
  struct Reach {
    std::int64_t first_tap = 0, taps = 0, source = 0;
  };
  class Axis {
   public:
    Axis(int axis, const Shape& source, const Shape& kernel, const graph::ConvSpec& spec, bool transposed);
    Reach reach_of(std::int64_t position) const;
    // Where a position's window starts in the source, at a stride of 1.
    std::int64_t leftmost(std::int64_t position) const {
      return transposed ? position + pad - (window - 1) * dilation : position - pad;
    }

    std::int64_t size, window, stride, dilation, pad;
    bool transposed;
    std::int64_t tap_step = 1, source_per_tap = dilation;  // From one tap of a position to the next.
    std::int64_t target_step = 1, source_step = stride;    // From one position to the next with the same taps.
  };
  struct Run {
    std::int64_t column = 0, pixels = 0;
    Reach reach;
  };
  struct Strip {
    std::int64_t begin = 0, end = 0;  // Columns.
    std::vector<Run> runs;
    std::optional<simd::SlidingRun> sliding;  // Instead of them, but for its rows.
  };

  Sweep(const Shape& source, const Shape& target, const Shape& kernel, const graph::ConvSpec& spec, bool transposed);

  Strip make_strip(std::int64_t begin, std::int64_t end) const;
  Piece piece_at(std::int64_t image, std::int64_t row, std::int64_t strip) const;
  void pace(Cursor& cursor) const;
  // The first column of the window's row number `i`, among those that are no padding.
  simd::Tap row_tap(Cursor& cursor, std::int64_t i) const;
  simd::TapRun tap_run(Cursor& cursor, const Run& run) const;
  template <class Runs, class Slides, class Visit>
  void for_each_run(Cursor& cursor, Runs runs, const Slides& slides, const Visit& visit) const;

  Axis down_, across_;
  std::int64_t images_, width_, source_channels_, target_channels_, wide_, thin_;
  bool depthwise_, expands_;
  simd::ThinKernels kernels_ = simd::thin_kernels();
  simd::SlidingKernels sliding_ = simd::sliding_kernels();
  std::vector<Reach> rows_;
  std::vector<Strip> strips_;
  double terms_ = 0, source_per_target_ = 0;
  std::int64_t source_lead_ = 0;  // How far ahead of its place in the target the source is read.
};

}  // namespace kerata::backends::cpu
