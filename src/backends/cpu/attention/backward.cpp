// A task takes some of a unit's tiles of keys, and each of them past all the queries. It computes the weights again.

#include <cmath>
#include <numeric>

#include "backends/cpu/attention/unit.h"
#include "graph/attention.h"

namespace kerata::backends::cpu::attention {
namespace {

namespace at = graph::attention;

class Backward {
 public:
  Backward(StepBuilder& step, const graph::Value& node)
      : p_(step, node->get<graph::CompositeSpec>(), std::span(node->operands).subspan(at::kFirstOperand)),
        output_(with_steps_first(read_by_heads(step, node->operands[at::kOutput]))),
        given_(with_steps_first(read_by_heads(step, node->operands[at::kOutputGradient]))),
        peaks_(read_by_heads(step, node->operands[at::kPeaks])),
        totals_(read_by_heads(step, node->operands[at::kTotals])) {
    const graph::Types types = graph::result_types(*node);
    of_query_ = {with_steps_first(write_by_heads(step, types[at::kQuery]))};
    of_key_ = with_steps_first(write_by_heads(step, types[at::kKey]));
    of_value_ = with_steps_first(write_by_heads(step, types[at::kValue]));
    std::vector<Slot> results{of_query_[0].view.slot, of_key_.view.slot, of_value_.view.slot};
    if (types.size() > at::kBias) results.push_back(of_bias_.emplace(write_by_heads(step, types[at::kBias])).view.slot);
    step.lowering().define_results(node, std::move(results));
    step.count_flops(p_.flops_of_depth() * static_cast<double>(3 * p_.depth + 2 * p_.value_depth));

    // Each part of a unit has a term of the query's gradient to store, so there are only as many as the threads need.
    constexpr std::int64_t kEnoughTasksPerThread = 4;
    const std::int64_t threads = step.lowering().threads();
    std::int64_t parts =
        std::min(threads / std::gcd(threads, p_.units), divide_up(threads * kEnoughTasksPerThread, p_.units));
    p_.cut(step, parts > 1 && p_.is_causal ? 2 * parts : parts);
    parts = std::min(parts, divide_up(p_.keys, p_.tile_keys));
    of_query_.reserve(parts);
    while (std::ssize(of_query_) < parts)
      of_query_.push_back(with_steps_first(write_by_heads(step, types[at::kQuery])));

    keys_ = {step, p_.tile_keys, p_.depth};
    turned_values_ = {step, p_.value_depth, p_.tile_keys};
    given_block_ = {step, p_.block_rows, p_.value_depth};
    of_scores_ = {step, p_.block_rows + 1, p_.scores.columns};
    query_sums_ = {step, p_.block_rows, p_.depth};
    key_sums_ = {step, p_.tile_keys, p_.depth};
    value_sums_ = {step, p_.tile_keys, p_.value_depth};
    from_unattended_ = {step, 1, p_.value_depth};
  }

  void operator()(const Frame& frame) const {
    const std::int64_t parts = std::ssize(of_query_);
    const float scale = *frame.at<float>(p_.scale);
    const auto run = [&](std::int64_t begin, std::int64_t end, std::byte* scratch) {
      for (std::int64_t task = begin; task < end; ++task) {
        Unit unit(p_, frame, task / parts, scratch);
        if (!p_.can_hide() || !run_part(unit, {task % parts, scale, Hidden::Skipped})) {
          run_part(unit, {task % parts, scale, Hidden::Computed});
        }
      }
    };
    frame.for_each_range(p_.units * parts, 2 * p_.cost_of_unit() / parts, 1, run);
    if (parts == 1) return;
    const auto add_terms = [&](std::int64_t begin, std::int64_t end, std::byte* /*scratch*/) {
      float* sum = frame.at<float>({of_query_[0].view.slot}) + begin;
      for (const ByHeads& term : std::span(of_query_).subspan(1)) {
        p_.kernels.scale_and_add(frame.at<float>({term.view.slot}) + begin, end - begin, 1, sum, sum);
      }
    };
    frame.for_each_range(p_.units * p_.rows * p_.depth, parts, simd::kScoreAlignment, add_terms);
  }

 private:
  struct Part {
    std::int64_t number;
    float scale;
    Hidden hidden;
  };

  // Of each query in a block.
  struct Statistics {
    std::array<simd::Softmax, Problem::kMostBlockRows> softmax;
    std::array<float, Problem::kMostBlockRows> means;
  };

  // These two return false if skipping turns out not to be exact.

  // Tiles are dealt to the parts to and fro, which evens out a causal unit.
  bool run_part(Unit& unit, const Part& part) const {
    const std::int64_t parts = std::ssize(of_query_);
    const Matrix key_sums = unit.own(key_sums_), value_sums = unit.own(value_sums_);
    const UnitRows<float> of_key = unit.by_key(of_key_), of_value = unit.by_key(of_value_);
    unit.own(from_unattended_).clear(1);
    for (std::int64_t round = 0;; ++round) {
      const std::int64_t number = round * parts + (round % 2 == 0 ? part.number : parts - 1 - part.number);
      const Span tile = Span{0, p_.keys}.part(number * p_.tile_keys, p_.tile_keys);
      if (tile.empty()) return true;
      if (!unit.copy(unit.by_key(p_.key), tile, unit.own(keys_)) && part.hidden == Hidden::Skipped) return false;
      unit.transpose(unit.by_key(p_.key), tile, unit.own(p_.turned_keys));
      unit.transpose(unit.by_key(p_.value), tile, unit.own(turned_values_));
      key_sums.clear(tile.size());
      value_sums.clear(tile.size());
      for (std::int64_t row = 0; row < p_.rows; row += p_.block_rows) {
        if (!run_block(unit, part, Span{0, p_.rows}.part(row, p_.block_rows), tile, round == 0)) return false;
      }
      for (std::int64_t i = 0; i < tile.size(); ++i) {
        p_.kernels.scale(key_sums[i], p_.depth, 1, of_key[tile.begin + i]);
        p_.kernels.scale_and_add(value_sums[i], p_.value_depth, 1, unit.own(from_unattended_).data,
                                 of_value[tile.begin + i]);
      }
    }
  }

  // A part's first tile skips no block, so that each query is checked and gets its term.
  bool run_block(Unit& unit, const Part& part, Span block, Span tile, bool is_first_tile) const {
    unit.look(block, tile, part.hidden);
    if (of_bias_) clear_bias_gradients(unit, block, tile);
    if (unit.sees_nothing() && !is_first_tile) return true;

    const Matrix given = unit.own(given_block_), query_sums = unit.own(query_sums_);
    const UnitRows<float> output = unit.by_query(output_), given_rows = unit.by_query(given_);
    const UnitRows<float> peaks = unit.by_query(peaks_), totals = unit.by_query(totals_);
    float* shared = unit.own(from_unattended_).data;
    Statistics statistics;
    bool can_skip = unit.copy_queries(block);
    for (std::int64_t i = 0; i < block.size(); ++i) {
      const Query query = unit.query_at(block.begin + i);
      p_.kernels.scale(given_rows[query], p_.value_depth, 1, given[i]);
      const auto [peak, total] = statistics.softmax[i] = {*peaks[query], *totals[query]};
      // A value or a score that is not finite shows in the output, and so here.
      can_skip &= std::isfinite(statistics.means[i] = p_.kernels.dot(given_rows[query], output[query], p_.value_depth));
      if (peak > at::kHiddenScore || part.hidden == Hidden::Computed) continue;
      can_skip &= unit.row(i).keys.empty();
      if (is_first_tile && !p_.gives_zeros)
        p_.kernels.scale_and_add(given[i], p_.value_depth, 1 / total, shared, shared);
    }
    if (!can_skip && part.hidden == Hidden::Skipped) return false;

    multiply(unit, part, block, tile, statistics);
    const UnitRows<float> of_query = unit.by_query(of_query_[part.number]);
    for (std::int64_t i = 0; i < block.size(); ++i) {
      float* sum = of_query[unit.query_at(block.begin + i)];
      if (is_first_tile) {
        p_.kernels.scale(query_sums[i], p_.depth, part.scale, sum);
      } else {
        p_.kernels.scale_and_add(query_sums[i], p_.depth, part.scale, sum, sum);
      }
    }
    return true;
  }

  void multiply(Unit& unit, const Part& part, Span block, Span tile, const Statistics& statistics) const {
    const Matrix queries = unit.own(p_.queries), given = unit.own(given_block_);
    const Matrix weights = unit.own(p_.scores), of_scores = unit.own(of_scores_);
    const Span next_block{block.end, block.end + p_.block_rows};
    const Span own_keys = p_.share_of_tile(tile.begin, block.begin, p_.rows).within(tile);
    const Span next_keys = p_.share_of_tile(tile.end, block.begin, p_.rows);

    unit.prefetch_queries(p_.query, next_block);
    unit.multiply_pairs(queries, unit.own(p_.turned_keys), weights);
    unit.prefetch_queries(given_, next_block);
    unit.prefetch_keys(p_.key, next_keys);
    unit.multiply_pairs(given, unit.own(turned_values_), of_scores);
    p_.kernels.differentiate(unit.score_block(), statistics.softmax.data(), statistics.means.data(), of_scores.data,
                             of_scores[p_.block_rows]);

    unit.find_key_bands();
    unit.prefetch_queries(output_, next_block);
    unit.prefetch_keys(p_.value, next_keys);
    unit.add_over_queries(weights, given, unit.own(value_sums_));
    unit.prefetch_queries(of_query_[part.number], block);
    unit.prefetch_keys(of_key_, own_keys);
    unit.add_over_queries(of_scores, queries, unit.own(key_sums_));
    unit.prefetch_keys(of_value_, own_keys);
    unit.own(query_sums_).clear(block.size());
    unit.add_over_keys(of_scores, unit.own(keys_), unit.own(query_sums_));
  }

  // Also tells each row where the rest of them go.
  void clear_bias_gradients(Unit& unit, Span block, Span tile) const {
    const UnitRows<float> of_bias = unit.by_query(*of_bias_);
    for (std::int64_t i = 0; i < block.size(); ++i) {
      std::fill_n(unit.row(i).bias_gradient = of_bias[unit.query_at(block.begin + i)] + tile.begin, tile.size(), 0.0F);
    }
  }

  Problem p_;
  ByHeads output_, given_, peaks_, totals_;
  std::vector<ByHeads> of_query_;  // The term of each part. The first becomes their sum.
  ByHeads of_key_, of_value_;
  std::optional<ByHeads> of_bias_;
  ScratchMatrix keys_, turned_values_, given_block_, of_scores_, query_sums_, key_sums_, value_sums_;
  ScratchMatrix from_unattended_;  // What queries that see no key add to the gradient of every value.
};

}  // namespace

void lower_backward(StepBuilder& step, const graph::Value& node) { step.finish(Backward(step, node)); }

}  // namespace kerata::backends::cpu::attention
