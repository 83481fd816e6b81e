#include "backends/cpu/products/sweep.h"

#include <numeric>

#include "backends/cpu/runtime/step.h"

namespace kerata::backends::cpu {

Sweep::Axis::Axis(int axis, const Shape& source, const Shape& kernel, const graph::ConvSpec& spec, bool transposed)
    : size(source[axis + 1]),
      window(kernel[axis]),
      stride(spec.stride[axis]),
      dilation(spec.dilation[axis]),
      pad(spec.pad_low[axis]),
      transposed(transposed) {
  if (!transposed) return;
  const std::int64_t common = std::gcd(stride, dilation);
  tap_step = stride / common;
  source_per_tap = -dilation / common;
  std::swap(target_step, source_step);
}

Sweep::Reach Sweep::Axis::reach_of(std::int64_t position) const {
  Reach reach;
  for (std::int64_t tap = 0; tap < window; ++tap) {
    const std::int64_t shift = tap * dilation - pad;
    if (transposed && (position - shift) % stride != 0) continue;
    const std::int64_t source = transposed ? (position - shift) / stride : position * stride + shift;
    if (source >= 0 && source < size && reach.taps++ == 0) reach = {tap, 1, source};
  }
  return reach;
}

Sweep::Sweep(const Shape& source, const Shape& target, const Shape& kernel, const graph::ConvSpec& spec,
             bool transposed)
    : down_(0, source, kernel, spec, transposed),
      across_(1, source, kernel, spec, transposed),
      images_(target[0]),
      width_(target[2]),
      source_channels_(source[3]),
      target_channels_(target[3]),
      wide_(std::max(kernel[2], kernel[3])),
      thin_(std::min(kernel[2], kernel[3])),
      depthwise_(spec.groups > 1),
      expands_(!depthwise_ && (kernel[3] < kernel[2]) == transposed),
      source_per_target_(static_cast<double>(source.elements()) / static_cast<double>(target.elements())) {
  constexpr std::int64_t kPieceFloats = 2048, kTilePixels = 12, kMostLead = 32768;
  const std::int64_t unit = kTilePixels * across_.target_step;
  const std::int64_t strip =
      even_piece(width_, std::max(std::min(kPieceFloats / wide_, simd::kMostSlidingPixels), unit), unit);
  double taps_down = 0, taps_across = 0;
  for (std::int64_t column = 0; column < width_; column += strip) {
    strips_.push_back(make_strip(column, std::min(column + strip, width_)));
    for (const Run& run : strips_.back().runs) taps_across += static_cast<double>(run.pixels * run.reach.taps);
  }
  rows_.reserve(target[1]);
  for (std::int64_t row = 0; row < target[1]; ++row)
    taps_down += static_cast<double>(rows_.emplace_back(down_.reach_of(row)).taps);
  terms_ = taps_down * taps_across * static_cast<double>(images_ * wide_ * thin_);

  const std::int64_t rows_ahead =
      transposed ? divide_up(down_.pad, down_.stride) : (down_.window - 1) * down_.dilation - down_.pad;
  const std::int64_t pixels_ahead =
      std::clamp<std::int64_t>(rows_ahead, 0, down_.size - 1) * across_.size + strip * across_.source_step;
  source_lead_ = std::min(pixels_ahead * source_channels_, kMostLead);
}

Sweep::Strip Sweep::make_strip(std::int64_t begin, std::int64_t end) const {
  Strip strip{begin, end};
  for (std::int64_t first = begin; first < std::min(begin + across_.target_step, end); ++first) {
    for (std::int64_t column = first; column < end; column += across_.target_step) {
      const Reach reach = across_.reach_of(column);
      const bool continues = column != first && strip.runs.back().reach.first_tap == reach.first_tap &&
                             strip.runs.back().reach.taps == reach.taps;
      if (!continues) strip.runs.push_back({column, 0, reach});
      ++strip.runs.back().pixels;
    }
  }

  const std::int64_t pixels = end - begin, left = across_.leftmost(begin);
  const bool slides = across_.window == 3 && across_.stride == 1 && across_.dilation == 1 && down_.window <= 3 &&
                      thin_ == 1 && wide_ % sliding_.channel_unit == 0;
  if (slides && pixels >= 2 && pixels <= simd::kMostSlidingPixels && left >= -2 && left + pixels <= across_.size) {
    strip.sliding = {.pixels = pixels,
                     .channels = wide_,
                     .begin = std::max<std::int64_t>(-left, 0),
                     .end = std::min(across_.size - left, pixels + 2),
                     .weights_step = across_.transposed ? -wide_ : wide_};
  }
  return strip;
}

Sweep::Piece Sweep::piece_at(std::int64_t image, std::int64_t row, std::int64_t strip) const {
  const std::int64_t pixel = (image * std::ssize(rows_) + row) * width_;
  return {image, row, strip, (pixel + strips_[strip].begin) * target_channels_,
          (pixel + strips_[strip].end) * target_channels_};
}

void Sweep::start(Cursor& cursor, std::int64_t piece, int passes, const float* target) const {
  const std::int64_t row = piece / std::ssize(strips_);
  cursor.piece = piece_at(row / std::ssize(rows_), row % std::ssize(rows_), piece % std::ssize(strips_));
  const double target_bytes = 4 * static_cast<double>(piece_at(images_, 0, 0).begin);
  const double rate = target_bytes / std::max(passes * terms_, 1.0);
  if (const float* source = cursor.source.stored()) cursor.fetches.source.start(source, rate * source_per_target_);
  if (target != nullptr) cursor.fetches.target.start(target, rate);
  pace(cursor);
  for (simd::PacedFetches::Stream* stream : {&cursor.fetches.source, &cursor.fetches.target})
    stream->next = stream->due;
}

void Sweep::advance(Cursor& cursor) const {
  auto [image, row, strip, begin, end] = cursor.piece;
  if (++strip == std::ssize(strips_)) {
    strip = 0;
    row = row + 1 == std::ssize(rows_) ? 0 : row + 1;
    image += row == 0 ? 1 : 0;
  }
  cursor.piece = piece_at(image, row, strip);
  pace(cursor);
}

// Keeps the fetches from drifting.
void Sweep::pace(Cursor& cursor) const {
  auto& [source, target] = cursor.fetches;
  if (source.array)
    source.due =
        (static_cast<std::int64_t>(static_cast<double>(cursor.piece.begin) * source_per_target_) + source_lead_) * 4;
  if (target.array) target.due = (cursor.piece.begin + largest_piece()) * 4;
}

simd::Tap Sweep::row_tap(Cursor& cursor, std::int64_t i) const {
  const Reach& reach = rows_[cursor.piece.row];
  const std::int64_t row = cursor.piece.image * down_.size + reach.source + i * down_.source_per_tap;
  return {cursor.source.row(row), (reach.first_tap + i * down_.tap_step) * across_.window * thin_ * wide_};
}

simd::TapRun Sweep::tap_run(Cursor& cursor, const Run& run) const {
  const auto [first_tap, columns, first_source] = run.reach;
  const std::int64_t wide = wide_, of_pixel = expands_ ? thin_ : 1;
  const std::int64_t source_step = across_.source_per_tap * source_channels_, step = across_.tap_step * thin_ * wide;
  simd::Tap* end = cursor.taps;
  for (std::int64_t i = 0; i < rows_[cursor.piece.row].taps; ++i) {
    simd::Tap first = row_tap(cursor, i);
    first = {first.source + first_source * source_channels_, first.weights + first_tap * thin_ * wide};
    for (std::int64_t channel = 0; channel < of_pixel; ++channel) {
      for (std::int64_t j = 0; j < columns; ++j)
        *end++ = {first.source + j * source_step + channel, first.weights + j * step + channel * wide};
    }
  }
  return {{cursor.taps, end},
          run.pixels,
          across_.source_step * source_channels_,
          across_.target_step * target_channels_,
          wide,
          thin_};
}

// Calls `visit(kernel, run, first)` for each run of the piece, whose first element is that far into it.
template <class Runs, class Slides, class Visit>
void Sweep::for_each_run(Cursor& cursor, Runs runs, const Slides& slides, const Visit& visit) const {
  const Strip& strip = strips_[cursor.piece.strip];
  if (const std::int64_t height = rows_[cursor.piece.row].taps; strip.sliding && height > 0) {
    simd::SlidingRun run = *strip.sliding;
    const std::int64_t first = (across_.leftmost(strip.begin) + run.begin) * source_channels_;
    for (std::int64_t i = 0; i < height; ++i) {
      const simd::Tap row = row_tap(cursor, i);
      run.rows[i] = {row.source + first, row.weights + (across_.transposed ? 2 * wide_ : 0)};
    }
    return visit(slides[height - 1], run, 0);
  }
  for (const Run& run : strip.runs) visit(runs, tap_run(cursor, run), (run.column - strip.begin) * target_channels_);
}

void Sweep::convolve(Cursor& cursor, const float* weights, float* target) const {
  const auto visit = [&](auto kernel, const auto& run, std::int64_t first) {
    kernel(run, weights, target + first, cursor.fetches);
  };
  if (depthwise_) return for_each_run(cursor, kernels_.convolve_depthwise, sliding_.convolve_depthwise, visit);
  for_each_run(cursor, expands_ ? kernels_.expand : kernels_.contract, expands_ ? sliding_.expand : sliding_.contract,
               visit);
}

void Sweep::correlate(Cursor& cursor, const float* target, float* weights) const {
  for_each_run(
      cursor, depthwise_ ? kernels_.correlate_depthwise : kernels_.correlate_expanded,
      depthwise_ ? sliding_.correlate_depthwise : sliding_.correlate_expanded,
      [&](auto kernel, const auto& run, std::int64_t first) { kernel(run, target + first, weights, cursor.fetches); });
}

}  // namespace kerata::backends::cpu
