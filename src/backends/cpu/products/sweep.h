#pragma once

#include <vector>

#include "backends/cpu/simd/thin.h"
#include "graph/node.h"

namespace kerata::backends::cpu {

// A way through the pixels of a batch of images, the target, that finds each one's taps in another, the source. A
// convolution's target is its result. Transposed, the target is its input. Padding and the gaps of a stride are no
// taps.
class Sweep {
 public:
  struct Options {
    bool transposed = false;
    bool tap_per_channel = false;  // Or else one for each pixel of the source.
    std::int64_t wide = 0, thin = 1;
  };

  // The target is cut into pieces, in order. Each is a row of an image or a part of one.
  struct Piece {
    std::int64_t image = 0, row = 0, strip = 0;
    std::int64_t begin = 0, end = 0;  // Elements of the target.
  };

  Sweep(const Shape& source, const Shape& target, const Shape& kernel, const graph::ConvSpec& spec, Options options);

  std::int64_t pieces() const { return images_ * std::ssize(rows_) * std::ssize(strips_); }
  std::int64_t largest_piece() const { return strips_.front().end * target_channels_; }
  Piece piece(std::int64_t number) const;
  Piece after(const Piece& piece) const;

  // The multiply-adds of all pieces, and those of a window that is all taps.
  double terms() const { return terms_; }
  std::int64_t most_taps() const { return most_taps_; }

  // For the source and the target, either of which may be null.
  simd::PacedFetches start_fetches(const float* source, const float* target, const Piece& piece) const;
  // Keeps them from drifting.
  void pace(simd::PacedFetches& fetches, const Piece& piece) const;

  // Calls `visit(run, first)` for each run of the piece, whose first element is that far into it. `taps` is room.
  template <class Visit>
  void for_each_run(const Piece& piece, const float* source, simd::Tap* taps, const Visit& visit) const;

 private:
  // The taps of a position along one axis, which are evenly spaced, and the source of the first.
  struct Reach {
    std::int64_t first_tap = 0, taps = 0, source = 0;
  };
  class Axis {
   public:
    Axis(int axis, const Shape& source, const Shape& kernel, const graph::ConvSpec& spec, bool transposed);
    Reach reach_of(std::int64_t position) const;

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
  };

  Strip make_strip(std::int64_t begin, std::int64_t end) const;
  Piece piece_at(std::int64_t image, std::int64_t row, std::int64_t strip) const;
  simd::TapRun tap_run(const Piece& piece, const Run& run, const float* source, simd::Tap* taps) const;

  Options options_;
  Axis down_, across_;
  std::int64_t images_, width_, source_channels_, target_channels_, most_taps_;
  std::vector<Reach> rows_;
  std::vector<Strip> strips_;
  double terms_ = 0, source_per_target_ = 0;
  std::int64_t source_lead_ = 0;  // How far ahead of its place in the target the source is read.
};

template <class Visit>
void Sweep::for_each_run(const Piece& piece, const float* source, simd::Tap* taps, const Visit& visit) const {
  const Strip& strip = strips_[piece.strip];
  for (const Run& run : strip.runs)
    visit(tap_run(piece, run, source, taps), (run.column - strip.begin) * target_channels_);
}

}  // namespace kerata::backends::cpu
