#include "backends/cpu/attention/unit.h"

#include <cstring>

namespace kerata::backends::cpu::attention {
namespace {

std::int64_t aligned_start(std::int64_t key) { return key / simd::kScoreAlignment * simd::kScoreAlignment; }

}  // namespace

Unit::Unit(const Problem& problem, const Frame& frame, std::int64_t number, std::byte* scratch)
    : problem_(problem), frame_(frame), scratch_(scratch), number_(number), query_(by_query(problem.query)) {
  if (problem.bias) bias_ = by_query(*problem.bias);
  if (problem.kept) kept_ = by_query<std::uint8_t>(*problem.kept);
  const auto own_rows = [&](const ByHeads& mask) { return by_query<std::uint8_t>(mask); };
  std::ranges::transform(problem.query_masks, query_masks_.begin(), own_rows);
  std::ranges::transform(problem.key_masks, key_masks_.begin(), own_rows);
}

bool Unit::copy(const UnitRows<float>& rows, Span tile, const Matrix& to) const {
  bool is_finite = true;
  for (std::int64_t i = 0; i < tile.size(); ++i) {
    is_finite &= problem_.kernels.scale(rows[tile.begin + i], to.columns, 1, to[i]);
  }
  return is_finite;
}

void Unit::transpose(const UnitRows<float>& rows, Span tile, const Matrix& to) const {
  std::array<const float*, Problem::kMostTileKeys> starts;
  for (std::int64_t i = 0; i < tile.size(); ++i) starts[i] = rows[tile.begin + i];
  problem_.packing.transpose(starts.data(), tile.size(), rows.columns, to.data, to.stride);
}

bool Unit::copy_queries(Span block) const {
  const Matrix to = own(problem_.queries);
  const float scale = *frame_.at<float>(problem_.scale);
  bool is_finite = true;
  for (std::int64_t i = 0; i < block.size(); ++i) {
    is_finite &= problem_.kernels.scale(query_[query_at(block.begin + i)], to.columns, scale, to[i]);
  }
  return is_finite;
}

std::uint8_t* Unit::flag_keys(const Query& query, Span tile, std::int64_t in_block) const {
  auto* flags = reinterpret_cast<std::uint8_t*>(scratch_ + problem_.flags) + in_block * problem_.tile_keys;
  std::fill_n(flags, tile.size(), 1);
  for (std::size_t i = 0; i < problem_.key_masks.size(); ++i) {
    problem_.kernels.intersect(key_masks_[i][query] + tile.begin, tile.size(), flags);
  }
  return flags;
}

Unit::Flagged Unit::find_flagged(const Query& query, Span tile, std::int64_t in_block) const {
  const std::uint8_t* flags = flag_keys(query, tile, in_block);
  const auto place_of = [&](const void* found) {
    return found != nullptr ? static_cast<const std::uint8_t*>(found) - flags : tile.size();
  };
  const std::int64_t first = place_of(std::memchr(flags, 1, tile.size())), start = aligned_start(first);
  if (first == tile.size()) return {};
  return {flags,
          {first, place_of(memrchr(flags, 1, tile.size())) + 1},
          place_of(std::memchr(flags + start, 0, tile.size() - start))};
}

// How many of the tile's first keys are left by the causal mask and the masks of queries.
std::int64_t Unit::keys_within_reach(const Query& query, Span tile) const {
  for (std::size_t i = 0; i < problem_.query_masks.size(); ++i) {
    if (*query_masks_[i][query] == 0) return 0;
  }
  return problem_.is_causal ? std::clamp<std::int64_t>(query.step + 1 - tile.begin, 0, tile.size()) : tile.size();
}

void Unit::look(Span block, Span tile, Hidden hidden) {
  height_ = block.size();
  seen_ = {};
  bands_ = {};
  Flagged flagged{nullptr, {0, tile.size()}, tile.size()};
  for (std::int64_t i = 0; i < height_; ++i) {
    const Query query = query_at(block.begin + i);
    const std::int64_t reach = keys_within_reach(query, tile);
    simd::ScoreRow& row = rows_[i] = {.keys = {0, tile.size()}};
    if (hidden == Hidden::Skipped) {
      if (!problem_.key_masks.empty() && (i == 0 || problem_.key_masks_differ)) flagged = find_flagged(query, tile, i);
      const Span keys = flagged.keys.part(0, reach);
      row.keys = keys.empty() ? Span{} : Span{aligned_start(keys.begin), keys.end};
      if (flagged.first_hole < keys.end) row.visible = flagged.flags;
    } else if (problem_.can_hide()) {
      std::uint8_t* flags = flag_keys(query, tile, i);
      std::fill(flags + reach, flags + tile.size(), 0);
      row.visible = flags;
    }
    if (problem_.bias) row.bias = bias_[query] + tile.begin;
    if (problem_.kept) row.kept = kept_[query] + tile.begin;
    Span& band = bands_[i / kBandRows];
    band = band.joined(row.keys);
  }
  for (const Span& band : bands_) seen_ = seen_.joined(band);
}

simd::ScoreBlock Unit::score_block() const {
  return {.rows = std::span(rows_).first(height_),
          .keys = {aligned_start(seen_.begin / kBandRows * kBandRows), round_up(seen_.end, kBandRows)},
          .scores = own(problem_.scores).data,
          .stride = problem_.scores.stride,
          .is_capped = problem_.is_capped,
          .gives_zeros = problem_.gives_zeros,
          .cap = *frame_.at<float>(problem_.cap),
          .kept_factor = *frame_.at<float>(problem_.kept_factor)};
}

void Unit::find_key_bands() {
  key_bands_ = {};
  for (std::int64_t row = 0; row < height_; row += kBandRows) {
    const Span rows = Span{0, height_}.part(row, kBandRows), keys = bands_[row / kBandRows];
    for (std::int64_t band = keys.begin / kBandRows; band * kBandRows < keys.end; ++band) {
      key_bands_[band] = key_bands_[band].joined(rows);
    }
  }
}

void Unit::multiply_pairs(const Matrix& left, const Matrix& right, const Matrix& out) {
  problem_.products.multiply_columns(product_of(query_bands(), left.columns, left, right, out));
}

void Unit::add_over_keys(const Matrix& pairs, const Matrix& right, const Matrix& sums) {
  problem_.products.add_depths(product_of(query_bands(), right.columns, pairs, right, sums));
}

void Unit::add_over_queries(const Matrix& pairs, const Matrix& right, const Matrix& sums) {
  const auto bands = std::span(key_bands_).first(divide_up(seen_.end, kBandRows));
  problem_.products.add_depths_transposed(product_of(bands, right.columns, pairs, right, sums));
}

simd::BandedProduct Unit::product_of(std::span<const Span> bands, std::int64_t size, const Matrix& left,
                                     const Matrix& right, const Matrix& out) {
  const simd::Prefetches prefetches = upcoming_.addresses();
  upcoming_.clear();
  return {bands, size, left.data, left.stride, right.data, right.stride, out.data, out.stride, prefetches};
}

void Unit::prefetch_queries(const ByHeads& array, Span rows) {
  const std::int64_t ahead = rows.begin < problem_.rows ? 0 : 1;
  if (number_ + ahead == problem_.units) return;
  if (ahead == 1) rows = {0, rows.size()};
  const UnitRows<float> all = rows_of<float>(array, number_ + ahead, problem_.group);
  for (std::int64_t row = rows.begin; row < std::min(rows.end, problem_.rows); ++row)
    upcoming_.add(all[query_at(row)], all.columns);
}

void Unit::prefetch_keys(const ByHeads& array, Span keys) {
  const std::int64_t ahead = keys.begin < problem_.keys ? 0 : 1;
  if (number_ + ahead == problem_.units) return;
  keys = Span{0, problem_.keys}.part(keys.begin - ahead * problem_.keys, keys.size());
  const UnitRows<float> all = rows_of<float>(array, number_ + ahead, 1);
  if (!keys.empty()) upcoming_.add_rows(all[keys.begin], keys.size(), all.columns, all.step_stride);
}

}  // namespace kerata::backends::cpu::attention
