// A task takes a piece of a unit's queries past one tile of keys after another, with a running softmax.

#include "backends/cpu/attention/unit.h"
#include "graph/attention.h"

namespace kerata::backends::cpu::attention {
namespace {

class Forward {
 public:
  Forward(StepBuilder& step, const graph::Value& node) : p_(step, node->get<graph::CompositeSpec>(), node->operands) {
    const graph::Types types = graph::result_types(*node);
    output_ = with_steps_first(write_by_heads(step, types[0]));
    peaks_ = write_by_heads(step, types[1]);
    totals_ = write_by_heads(step, types[2]);
    step.lowering().define_results(node, {output_.view.slot, peaks_.view.slot, totals_.view.slot});
    step.count_flops(p_.flops_of_depth() * static_cast<double>(p_.depth + p_.value_depth));

    // A piece packs each tile anew, so it is as long as the threads and the second-level cache allow.
    constexpr std::int64_t kPieceFloats = 32768, kPiecesPerThread = 4;
    p_.cut(step, 1);
    const std::int64_t threads = step.lowering().threads();
    const std::int64_t pieces = std::max(threads == 1 ? 1 : divide_up(threads * kPiecesPerThread, p_.units),
                                         divide_up(p_.rows * p_.value_depth, kPieceFloats));
    piece_rows_ = round_up(divide_up(p_.rows, pieces), p_.block_rows);
    values_ = {step, p_.tile_keys, p_.value_depth};
    sums_ = {step, piece_rows_, p_.value_depth};
    softmax_ = step.reserve_scratch(piece_rows_ * std::int64_t{sizeof(simd::Softmax)});
  }

  void operator()(const Frame& frame) const {
    const std::int64_t pieces = divide_up(p_.rows, piece_rows_);
    const auto run = [&](std::int64_t begin, std::int64_t end, std::byte* scratch) {
      auto* softmax = reinterpret_cast<simd::Softmax*>(scratch + softmax_);
      for (std::int64_t task = begin; task < end; ++task) {
        Unit unit(p_, frame, task / pieces, scratch);
        // The last queries of a causal unit take longest, so they go first.
        const Span piece = Span{0, p_.rows}.part((pieces - 1 - task % pieces) * piece_rows_, piece_rows_);
        if (!p_.can_hide() || !add_up(unit, piece, softmax, Hidden::Skipped)) {
          add_up(unit, piece, softmax, Hidden::Computed);
        }
        store(unit, piece, softmax);
      }
    };
    frame.for_each_range(p_.units * pieces, p_.cost_of_unit() / pieces, 1, run);
  }

 private:
  static constexpr float kNoScore = -std::numeric_limits<float>::infinity();

  // Returns false if skipping turns out not to be exact.
  bool add_up(Unit& unit, Span piece, simd::Softmax* softmax, Hidden hidden) const {
    const Matrix values = unit.own(values_), turned_keys = unit.own(p_.turned_keys), scores = unit.own(p_.scores);
    unit.own(sums_).clear(piece.size());
    std::fill_n(softmax, piece.size(), simd::Softmax{kNoScore, 0});
    for (std::int64_t key = 0; key < p_.keys; key += p_.tile_keys) {
      const Span tile = Span{0, p_.keys}.part(key, p_.tile_keys);
      if (!unit.copy(unit.by_key(p_.value), tile, values) && hidden == Hidden::Skipped) return false;
      bool has_keys = false;
      for (std::int64_t row = 0; row < piece.size(); row += p_.block_rows) {
        const Span block = piece.part(piece.begin + row, p_.block_rows);
        unit.look(block, tile, hidden);
        if (unit.sees_nothing()) continue;
        if (!std::exchange(has_keys, true)) unit.transpose(unit.by_key(p_.key), tile, turned_keys);
        const Matrix sums = unit.own(sums_).from(row);
        unit.copy_queries(block);
        const Span next_keys = p_.share_of_tile(tile.end, row, piece.size());
        unit.prefetch_queries(p_.query, {block.end, block.end + p_.block_rows});
        unit.prefetch_keys(p_.key, next_keys);
        unit.multiply_pairs(unit.own(p_.queries), turned_keys, scores);
        p_.kernels.weigh(unit.score_block(), softmax + row, sums.data, sums.stride);
        unit.prefetch_keys(p_.value, next_keys);
        unit.prefetch_queries(output_, block);
        unit.add_over_keys(scores, values, sums);
      }
    }
    return std::all_of(softmax, softmax + piece.size(), [](const simd::Softmax& row) {
      return row.peak == kNoScore || row.peak > graph::attention::kHiddenScore;
    });
  }

  void store(const Unit& unit, Span piece, const simd::Softmax* softmax) const {
    const UnitRows<float> output = unit.by_query(output_), peaks = unit.by_query(peaks_);
    const UnitRows<float> totals = unit.by_query(totals_);
    const float* unattended_sums = nullptr;
    for (std::int64_t row = 0; row < piece.size(); ++row) {
      simd::Softmax own = softmax[row];
      float* sums = unit.own(sums_)[row];
      const float* source = sums;
      if (own.peak == kNoScore) {
        own = {graph::attention::kHiddenScore, static_cast<float>(p_.keys)};
        if (unattended_sums == nullptr && !p_.gives_zeros) add_all_values(unit, sums);
        source = unattended_sums = unattended_sums != nullptr ? unattended_sums : sums;
      }
      const Query query = unit.query_at(piece.begin + row);
      p_.kernels.scale(source, p_.value_depth, 1 / own.total, output[query]);
      *peaks[query] = own.peak;
      *totals[query] = own.total;
    }
  }

  void add_all_values(const Unit& unit, float* sums) const {
    const UnitRows<float> value = unit.by_key(p_.value);
    for (std::int64_t key = 0; key < p_.keys; ++key)
      p_.kernels.scale_and_add(value[key], p_.value_depth, 1, sums, sums);
  }

  Problem p_;
  ByHeads output_, peaks_, totals_;
  std::int64_t piece_rows_ = 0;
  ScratchMatrix values_, sums_;
  std::int64_t softmax_ = 0;
};

}  // namespace

void lower_forward(StepBuilder& step, const graph::Value& node) { step.finish(Forward(step, node)); }

}  // namespace kerata::backends::cpu::attention
