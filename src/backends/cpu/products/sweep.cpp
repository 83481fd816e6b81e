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
             Options options)
    : options_(options),
      down_(0, source, kernel, spec, options.transposed),
      across_(1, source, kernel, spec, options.transposed),
      images_(target[0]),
      width_(target[2]),
      source_channels_(source[3]),
      target_channels_(target[3]),
      most_taps_(kernel[0] * kernel[1] * (options.tap_per_channel ? options.thin : 1)),
      source_per_target_(static_cast<double>(source.elements()) / static_cast<double>(target.elements())) {
  constexpr std::int64_t kPieceFloats = 2048, kTilePixels = 12, kMostLead = 32768;
  const std::int64_t unit = kTilePixels * across_.target_step;
  const std::int64_t strip = even_piece(width_, std::max(kPieceFloats / options.wide, unit), unit);
  double taps_down = 0, taps_across = 0;
  for (std::int64_t column = 0; column < width_; column += strip) {
    strips_.push_back(make_strip(column, std::min(column + strip, width_)));
    for (const Run& run : strips_.back().runs) taps_across += static_cast<double>(run.pixels * run.reach.taps);
  }
  rows_.reserve(target[1]);
  for (std::int64_t row = 0; row < target[1]; ++row)
    taps_down += static_cast<double>(rows_.emplace_back(down_.reach_of(row)).taps);
  terms_ = taps_down * taps_across * static_cast<double>(images_ * options.wide * options.thin);

  const std::int64_t rows_ahead =
      options.transposed ? divide_up(down_.pad, down_.stride) : (down_.window - 1) * down_.dilation - down_.pad;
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
  return strip;
}

Sweep::Piece Sweep::piece_at(std::int64_t image, std::int64_t row, std::int64_t strip) const {
  const std::int64_t pixel = (image * std::ssize(rows_) + row) * width_;
  return {image, row, strip, (pixel + strips_[strip].begin) * target_channels_,
          (pixel + strips_[strip].end) * target_channels_};
}

Sweep::Piece Sweep::piece(std::int64_t number) const {
  const std::int64_t row = number / std::ssize(strips_);
  return piece_at(row / std::ssize(rows_), row % std::ssize(rows_), number % std::ssize(strips_));
}

Sweep::Piece Sweep::after(const Piece& piece) const {
  if (piece.strip + 1 < std::ssize(strips_)) return piece_at(piece.image, piece.row, piece.strip + 1);
  return piece.row + 1 < std::ssize(rows_) ? piece_at(piece.image, piece.row + 1, 0) : piece_at(piece.image + 1, 0, 0);
}

simd::PacedFetches Sweep::start_fetches(const float* source, const float* target, const Piece& piece) const {
  const double target_bytes = 4.0 * static_cast<double>(piece_at(images_, 0, 0).begin);
  const double pace = target_bytes / std::max(terms_, 1.0);
  simd::PacedFetches fetches{};
  if (source) fetches[0] = {reinterpret_cast<const char*>(source), 0, 0, static_cast<float>(pace * source_per_target_)};
  if (target) fetches[1] = {reinterpret_cast<const char*>(target), 0, 0, static_cast<float>(pace)};
  this->pace(fetches, piece);
  for (simd::PacedFetch& fetch : fetches) fetch.next = fetch.due;
  return fetches;
}

void Sweep::pace(simd::PacedFetches& fetches, const Piece& piece) const {
  const auto in_source = static_cast<std::int64_t>(static_cast<double>(piece.begin) * source_per_target_);
  if (fetches[0].array) fetches[0].due = (in_source + source_lead_) * 4;
  if (fetches[1].array) fetches[1].due = (piece.begin + largest_piece()) * 4;
}

simd::TapRun Sweep::tap_run(const Piece& piece, const Run& run, const float* source, simd::Tap* taps) const {
  const Reach &down = rows_[piece.row], &across = run.reach;
  const auto& [transposed, tap_per_channel, wide, thin] = options_;
  const std::int64_t of_pixel = tap_per_channel ? thin : 1;
  const std::int64_t source_step = across_.source_per_tap * source_channels_, step = across_.tap_step * thin * wide;
  simd::Tap* end = taps;
  for (std::int64_t i = 0; i < down.taps; ++i) {
    const std::int64_t row = piece.image * down_.size + down.source + i * down_.source_per_tap;
    const float* first = source + (row * across_.size + across.source) * source_channels_;
    const std::int64_t weights =
        ((down.first_tap + i * down_.tap_step) * across_.window + across.first_tap) * thin * wide;
    for (std::int64_t c = 0; c < of_pixel; ++c) {
      for (std::int64_t j = 0; j < across.taps; ++j)
        *end++ = {first + j * source_step + c, weights + j * step + c * wide};
    }
  }
  return {{taps, end}, run.pixels, across_.source_step * source_channels_, across_.target_step * target_channels_,
          wide,        thin};
}

}  // namespace kerata::backends::cpu
